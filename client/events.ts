// A swarm's server-sent events: how one connection is read, and how the next one takes over.
import { EventSourceParserStream } from "eventsource-parser/stream";
import { type SwarmEvent, swarmEventSchema } from "../schema/swarm/events.ts";
import { parseJsonOrUndefined } from "../schema/text.ts";
import { isTransient } from "./errors.ts";
import { parseAnswer } from "./parse-answer.ts";
import { pause } from "./pause.ts";

const FIRST_RECONNECT_MS = 250;
const LONGEST_RECONNECT_MS = 2000;

export interface ReceivedEvent {
  /** The end of a swarm that has expired has none. */
  id: string | undefined;
  event: SwarmEvent;
}

export interface WatchOptions {
  /** The id of the last event that you have seen. By default the events start from the first. */
  after?: string;
  /** Ends the stream, without an error. */
  signal?: AbortSignal;
}

interface EventSource {
  connect(lastId: string | undefined): AsyncIterable<ReceivedEvent>;
  hasEnded(): Promise<boolean>;
}

/** Events of a type that this client does not know are passed over. */
export async function* readEvents(body: NonNullable<Response["body"]>): AsyncGenerator<ReceivedEvent> {
  // Safari cannot iterate over a stream.
  const messages = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  try {
    for (let next = await messages.read(); !next.done; next = await messages.read()) {
      const parsed = parseAnswer(swarmEventSchema, parseJsonOrUndefined(next.value.data));
      if (parsed.success) yield { id: next.value.id, event: parsed.data };
    }
  } finally {
    await messages.cancel().catch(() => undefined);
  }
}

/** Each event once, until the server closes the stream of a swarm that has ended. A refusal is thrown. */
export async function* reconnecting(
  source: EventSource,
  { after, signal }: WatchOptions,
): AsyncGenerator<ReceivedEvent> {
  let lastId = after;
  let ended = false;
  let delayMs = FIRST_RECONNECT_MS;
  while (!signal?.aborted) {
    try {
      let wasEmpty = true;
      for await (const received of source.connect(lastId)) {
        lastId = received.id ?? lastId;
        wasEmpty = false;
        delayMs = FIRST_RECONNECT_MS;
        // An end that was retried is followed by more events.
        if (received.event.type === "swarm") ended = received.event.status !== "running";
        yield received;
      }
      if (ended) return;
      // `after` may be the end itself. If the end is new instead, one more connection brings it.
      if (wasEmpty) ended = await source.hasEnded();
    } catch (error) {
      if (signal?.aborted) return;
      if (!isTransient(error)) throw error;
    }
    await pause(delayMs, signal);
    delayMs = Math.min(2 * delayMs, LONGEST_RECONNECT_MS);
  }
}
