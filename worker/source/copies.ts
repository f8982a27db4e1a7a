// Copies of the files of each job's commit, so that a step can resume and the next push fetches only what changed.
import type { TreeEntry } from "../forge/forge.ts";
import type { JobKey } from "./state.ts";

/** A row holds 2 MB. */
const PART_BYTES = 1024 * 1024;
/** A blob's id is in hex, so none starts like this. */
const LISTING = "listing ";

const listingId = (pull: number | null): string => `${LISTING}${pull ?? ""}`;

export class Copies {
  constructor(private readonly storage: DurableObjectStorage) {
    storage.sql.exec(`CREATE TABLE IF NOT EXISTS copies (
      layer TEXT NOT NULL, id TEXT NOT NULL, part INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (layer, id, part))`);
  }

  ids(layer: string): Set<string> {
    const rows = this.storage.sql.exec<{ id: string }>("SELECT DISTINCT id FROM copies WHERE layer = ?", layer);
    return new Set(Array.from(rows, ({ id }) => id));
  }

  read(layer: string, id: string): Uint8Array {
    const query = "SELECT bytes FROM copies WHERE layer = ? AND id = ? ORDER BY part";
    const parts = this.storage.sql.exec<{ bytes: ArrayBuffer }>(query, layer, id).toArray();
    if (parts.length === 0) throw new Error(`There is no copy of ${id}`);
    const whole = new Uint8Array(parts.reduce((sum, { bytes }) => sum + bytes.byteLength, 0));
    for (const [part, { bytes }] of parts.entries()) whole.set(new Uint8Array(bytes), part * PART_BYTES);
    return whole;
  }

  save(layer: string, id: string, bytes: Uint8Array): void {
    const { sql } = this.storage;
    const parts = Math.max(1, Math.ceil(bytes.length / PART_BYTES));
    this.storage.transactionSync(() => {
      this.#remove(layer, id);
      for (let part = 0; part < parts; part++) {
        const piece = bytes.slice(part * PART_BYTES, (part + 1) * PART_BYTES);
        sql.exec("INSERT INTO copies VALUES (?, ?, ?, ?)", layer, id, part, piece.buffer);
      }
    });
  }

  listing({ layer, pull }: JobKey): TreeEntry[] {
    return this.#readListing(layer, listingId(pull));
  }

  saveListing({ layer, pull }: JobKey, entries: readonly TreeEntry[]): void {
    this.save(layer, listingId(pull), new TextEncoder().encode(JSON.stringify(entries)));
  }

  /** When a job ends. What stays is the branch's last listing, those of other jobs, and the files that they name. */
  tidy({ layer, pull }: JobKey): void {
    if (pull !== null) this.#remove(layer, listingId(pull));
    const ids = [...this.ids(layer)];
    const listings = ids.filter((id) => id.startsWith(LISTING));
    const listed = listings.flatMap((listing) => this.#readListing(layer, listing).map(({ id }) => id));
    const kept = new Set([...listings, ...listed]);
    for (const id of ids) if (!kept.has(id)) this.#remove(layer, id);
  }

  removeLayer(layer: string): void {
    this.storage.sql.exec("DELETE FROM copies WHERE layer = ?", layer);
  }

  #readListing(layer: string, id: string): TreeEntry[] {
    return JSON.parse(new TextDecoder().decode(this.read(layer, id)));
  }

  #remove(layer: string, id: string): void {
    this.storage.sql.exec("DELETE FROM copies WHERE layer = ? AND id = ?", layer, id);
  }
}
