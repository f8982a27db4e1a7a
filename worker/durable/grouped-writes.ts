const LOOK_EVERY_MS = 10;
const PATIENCE_MS = 3000;

type WriteAll<Item> = (items: Item[]) => Promise<void>;

interface Entry<Item> {
  item: Item;
  state: "waiting" | "taken" | "written" | "failed";
}

/**
 * A durable write costs little more for many small items than for one, so callers who come in the same turn share it.
 * An item must be safe to write twice: if the shared write fails or its writer is gone, each caller writes its own,
 * so that one's fault fails no other.
 *
 * The callers may be different objects of one isolate. So they share data, and never a promise: when they waited for
 * each other's promises, workerd reset some of them with "the IoContext has no current IncomingRequest".
 */
export class GroupedWrites<Item> {
  readonly #waiting = new Set<Entry<Item>>();

  constructor(private readonly mostItems: number) {}

  async write(item: Item, writeAll: WriteAll<Item>): Promise<void> {
    const entry: Entry<Item> = { item, state: "waiting" };
    this.#waiting.add(entry);
    await scheduler.wait(0);
    this.#waiting.delete(entry);
    if (entry.state === "taken") await untilAnswered(entry);
    else if (entry.state === "waiting" && this.#waiting.size > 0) await this.#writeWithOthers(entry, writeAll);
    if (entry.state !== "written") await writeAll([item]);
  }

  async #writeWithOthers(own: Entry<Item>, writeAll: WriteAll<Item>): Promise<void> {
    const group = [own, ...this.#waiting].slice(0, this.mostItems);
    for (const entry of group) {
      this.#waiting.delete(entry);
      entry.state = "taken";
    }
    const state = await writeAll(group.map(({ item }) => item)).then(
      () => "written" as const,
      () => "failed" as const,
    );
    for (const entry of group) entry.state = state;
  }
}

async function untilAnswered<Item>(entry: Entry<Item>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (entry.state === "taken" && Date.now() < deadline) await scheduler.wait(LOOK_EVERY_MS);
}
