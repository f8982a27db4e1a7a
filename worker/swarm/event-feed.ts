// Serves one swarm's events to all its readers, at a cost that grows far more slowly than their number.
import type { Journal, NumberedEvent } from "./storage/journal.ts";
import { Watchers } from "./watchers.ts";

/** A page ends with the event that takes it past this. It bounds what a slow reader holds. */
export const PAGE_CHARACTERS = 128 * 1024;
const PAGES_KEPT = 4;
/** After a turn, events gather for this long for each reader that it served: more readers get fewer, larger pages. */
const GATHER_MS_PER_READER = 5;
const LONGEST_GATHER_MS = 1000;

export interface EventPage {
  /** Server-sent events, ready to be written. Empty if there is no news. */
  frames: Uint8Array;
  /** The id to read on from. */
  lastId: number;
  /** The page is full, and the next is ready. */
  more: boolean;
  /** No event follows this page. */
  ended: boolean;
}

type RenderedPage = Omit<EventPage, "ended">;

/** Readers that are answered together, and so ask for the same page next. */
interface Turn {
  readers: number;
  due: Promise<void>;
}

function frame({ id, event }: NumberedEvent): string {
  return `id: ${id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** It keeps nothing for a reader between reads, so one that is slow or gone holds up no other. */
export class EventFeed {
  readonly #watchers = new Watchers();
  /** The latest pages that were asked for, by the id that each follows. */
  readonly #pages = new Map<number, RenderedPage>();
  #lastEventId: number | null = null;
  #turn: Turn | null = null;
  #gatherUntil = 0;

  constructor(private readonly journal: Pick<Journal, "eventsAfter" | "lastEventId">) {}

  /** To be called after each write to the swarm. */
  changed(): void {
    this.#pages.clear();
    this.#lastEventId = null;
    this.#watchers.changed();
  }

  /** The events that follow the id `after`. With a `waitMs`, it waits that long for one, and then for its turn. */
  async read(after: number, waitMs: number, hasEnded: () => boolean): Promise<EventPage> {
    await this.#watchers.until(() => this.#hasEventsAfter(after) || hasEnded(), waitMs);
    if (waitMs > 0 && !hasEnded()) await this.#joinTurn();
    const page = this.#pageAfter(after);
    return { ...page, ended: hasEnded() && !page.more };
  }

  #hasEventsAfter(id: number): boolean {
    this.#lastEventId ??= this.journal.lastEventId();
    return this.#lastEventId > id;
  }

  #joinTurn(): Promise<void> {
    this.#turn ??= { readers: 0, due: this.#gather() };
    this.#turn.readers += 1;
    return this.#turn.due;
  }

  async #gather(): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, Math.max(0, this.#gatherUntil - Date.now())));
    const readers = this.#turn?.readers ?? 0;
    this.#gatherUntil = Date.now() + Math.min(readers * GATHER_MS_PER_READER, LONGEST_GATHER_MS);
    this.#turn = null;
  }

  #pageAfter(id: number): RenderedPage {
    const page = this.#pages.get(id) ?? this.#render(id);
    this.#pages.set(id, page);
    const [oldest = id] = this.#pages.keys();
    if (this.#pages.size > PAGES_KEPT) this.#pages.delete(oldest);
    return page;
  }

  #render(after: number): RenderedPage {
    let text = "";
    let lastId = after;
    for (const event of this.journal.eventsAfter(after)) {
      text += frame(event);
      lastId = event.id;
      if (text.length >= PAGE_CHARACTERS) break;
    }
    return { frames: new TextEncoder().encode(text), lastId, more: this.#hasEventsAfter(lastId) };
  }
}
