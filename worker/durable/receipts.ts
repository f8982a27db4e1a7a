// Lets an object tell a call that is repeated, because its answer was lost, from a second call that asks the same.

const PREFIX = "receipt:";
/** Far longer than the tries of one call take. */
const KEPT_MS = 3_600_000;

/** The caller makes one for all tries of a call. Ids sort by time, so old receipts are found without reading the rest. */
export function newCallId(): string {
  return `${new Date().toISOString()}:${crypto.randomUUID()}`;
}

export class Receipts {
  constructor(private readonly kv: SyncKvStorage) {}

  /** What `act` gives, or gave the first time. It must be synchronous, so that its writes and the receipt are one. */
  once<Value>(callId: string, act: () => Value): Value {
    const receipt = this.kv.get<{ value: Value }>(PREFIX + callId);
    if (receipt) return receipt.value;
    const value = act();
    const end = PREFIX + new Date(Date.now() - KEPT_MS).toISOString();
    for (const [key] of [...this.kv.list({ prefix: PREFIX, end })]) this.kv.delete(key);
    this.kv.put(PREFIX + callId, { value });
    return value;
  }

  has(callId: string): boolean {
    return this.kv.get(PREFIX + callId) !== undefined;
  }
}
