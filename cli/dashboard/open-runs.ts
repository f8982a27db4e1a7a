// The runs that the dashboard has open: a few that are being looked at, and those that the page has set going.
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { messageOf, oneLine } from "../../schema/text.ts";
import { type OpenRun, openRun } from "../local/open.ts";
import type { LocalRun } from "../local/runs.ts";
import { waitsOnlyForPerson } from "../run/questions.ts";
import { say } from "../terminal.ts";

/** Each may be a workerd process. */
const MOST_READERS = 4;
const READER_IDLE_MS = 60_000;
const POLL_MS = 500;

export class OpenRuns {
  readonly #closing = new AbortController();
  /** What `close` waits for. */
  readonly #underWay = new Set<Promise<void>>();
  readonly #readers = new LRUCache<string, Promise<OpenRun>>({
    max: MOST_READERS,
    ttl: READER_IDLE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    // A reader that failed to open has told its request so.
    dispose: (reader) => this.#track(reader.then((run) => run.close(), ignore)),
  });

  /** Sets no work going, and keeps no command from the run. */
  async read(found: LocalRun, url: string, init: RequestInit): Promise<Response> {
    this.#closing.signal.throwIfAborted();
    const reader = this.#readers.get(found.dir) ?? openRun(found, "read");
    this.#readers.set(found.dir, reader);
    try {
      return await (await reader).fetch(url, init);
    } catch (error) {
      // The next request opens the run anew.
      if (this.#readers.peek(found.dir) === reader) this.#readers.delete(found.dir);
      throw error;
    }
  }

  /** Sends a person's command. If the swarm can then move, it is set going, and the answer does not wait for its end. */
  change(found: LocalRun, url: string, init: RequestInit): Promise<Response> {
    this.#closing.signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const steer = async (run: OpenRun): Promise<void> => {
        try {
          const answer = await run.fetch(url, init);
          const body = await answer.arrayBuffer();
          const moves = answer.ok && (await canMove(run, found));
          if (moves) await startWork(run, found);
          resolve(new Response(body, answer));
          if (moves) await this.#attend(run, found);
        } finally {
          await run.close();
        }
      };
      const steering = openRun(found, "change").then(steer);
      steering.catch(reject);
      this.#track(steering);
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#readers.clear();
    await Promise.all(this.#underWay);
  }

  /** Stays until the swarm ends or waits only for a person, and then leaves the run to any command. */
  async #attend(run: OpenRun, found: LocalRun): Promise<void> {
    const { id, name } = found.swarm;
    say(`${oneLine(name)} is running (swarm ${id})`);
    while (await run.whileUp(canMove(run, found))) {
      if (this.#closing.signal.aborted) return say(`Leaving ${oneLine(name)}. To go on: swarmdex resume ${id}`);
      await sleep(POLL_MS);
    }
    const { status } = await run.client.overview(id);
    say(`${oneLine(name)} ${status === "running" ? "needs a person" : `is ${status}`} (swarm ${id})`);
  }

  #track(task: Promise<void>): void {
    const tracked = task
      .catch((error: unknown) => say(`error: ${messageOf(error)}`))
      .finally(() => this.#underWay.delete(tracked));
    this.#underWay.add(tracked);
  }
}

function ignore(): void {}

async function canMove({ client }: OpenRun, { swarm }: LocalRun): Promise<boolean> {
  const overview = await client.overview(swarm.id);
  return overview.status === "running" && !waitsOnlyForPerson(overview);
}

async function startWork(run: OpenRun, { swarm }: LocalRun): Promise<void> {
  try {
    await run.whileUp(run.work());
  } catch (error) {
    const nextStep = `Once that is mended: swarmdex resume ${swarm.id}`;
    throw new Error(`That is recorded, but the run cannot start: ${messageOf(error)}. ${nextStep}`);
  }
}
