import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { objectNamed } from "../durable/retry.ts";
import type { AppEnv } from "../http/routing.ts";
import { logError } from "../log.ts";
import { archivedHeader } from "./access.ts";
import { isoTime } from "./view/subtask.ts";

const QUIET_SECONDS = 15;
/** Each read is a subrequest. Past this many the stream closes, and the client resumes with `Last-Event-ID`. */
const MOST_READS = 900;

/** The swarm's events after `lastId`, until it has ended. Of an expired swarm only the last is left. */
export async function streamEvents(c: Context<AppEnv>, id: string, lastId: number): Promise<Response> {
  let page = await objectNamed(c.env.SWARMS, id).readEvents(lastId, 0);
  if (!page) {
    const { status, reason, completed_at } = (await archivedHeader(c.env, id)).progress;
    const event = { type: "swarm", at: isoTime(completed_at ?? Date.now()), status, reason } as const;
    return streamSSE(c, (stream) => stream.writeSSE({ event: event.type, data: JSON.stringify(event) }));
  }
  // 204 is how an EventSource is told not to reconnect.
  if (page.ended && page.frames.length === 0) return c.body(null, 204);
  return streamSSE(c, async (stream) => {
    try {
      for (let reads = 0; page && reads < MOST_READS && !stream.aborted; reads++) {
        // The next page is read only once the client has room for this one, so a slow reader holds no backlog.
        await stream.write(page.frames.length > 0 ? page.frames : ": waiting\n\n");
        if (page.ended) return;
        page = await objectNamed(c.env.SWARMS, id).readEvents(page.lastId, page.more ? 0 : QUIET_SECONDS);
      }
    } catch (error) {
      logError("event_stream_failed", error, { swarm_id: id });
    }
  });
}
