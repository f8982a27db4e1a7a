// Keeps JSON values of any length in an object's storage. One that fits in a row is stored as it is.

/** A row holds 2 MB, and a character can take two bytes of it. */
const PART_CHARACTERS = 500_000;

/** Stands under the key of a value that is stored in parts. */
interface Parted {
  stored_in_parts: number;
}

const partKey = (key: string, index: number): string => `part:${index}:${key}`;

function partKeys(key: string, row: object | undefined): string[] {
  const { stored_in_parts = 0 } = (row ?? {}) as Partial<Parted>;
  return Array.from({ length: stored_in_parts }, (_, index) => partKey(key, index));
}

export class LongValues {
  constructor(private readonly kv: SyncKvStorage) {}

  get<Value extends object>(key: string): Value | undefined {
    const row = this.kv.get<Value>(key);
    return row && this.#whole(key, row);
  }

  list<Value extends object>(prefix: string): Value[] {
    return [...this.kv.list<Value>({ prefix })].map(([key, row]) => this.#whole(key, row));
  }

  /** `mark` stays under the key itself, for a reader that knows nothing of parts. */
  put<Value extends object>(key: string, value: Value, mark: Partial<Value> = {}): void {
    this.#deleteParts(key);
    const json = JSON.stringify(value);
    const count = Math.ceil(json.length / PART_CHARACTERS);
    this.kv.put(key, count === 1 ? value : { ...mark, stored_in_parts: count });
    if (count === 1) return;
    for (let index = 0; index < count; index++) {
      this.kv.put(partKey(key, index), json.slice(index * PART_CHARACTERS, (index + 1) * PART_CHARACTERS));
    }
  }

  delete(key: string): void {
    this.#deleteParts(key);
    this.kv.delete(key);
  }

  #whole<Value extends object>(key: string, row: Value): Value {
    const parts = partKeys(key, row).map((each) => this.kv.get<string>(each));
    return parts.length === 0 ? row : JSON.parse(parts.join(""));
  }

  #deleteParts(key: string): void {
    for (const each of partKeys(key, this.kv.get<object>(key))) this.kv.delete(each);
  }
}
