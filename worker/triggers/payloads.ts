/** A row holds 2 MB at most. */
const PART_BYTES = 1024 * 1024;

/** The payloads of deliveries, each in as many rows as it needs. */
export class Payloads {
  constructor(private readonly sql: SqlStorage) {
    sql.exec(`
      CREATE TABLE IF NOT EXISTS payloads (
        delivery INTEGER NOT NULL, part INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (delivery, part))`);
  }

  add(id: number, bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; start += PART_BYTES) {
      this.sql.exec("INSERT INTO payloads VALUES (?, ?, ?)", id, start, bytes.slice(start, start + PART_BYTES).buffer);
    }
  }

  read(id: number): Promise<string> {
    const query = "SELECT bytes FROM payloads WHERE delivery = ? ORDER BY part";
    const parts = this.sql.exec<{ bytes: ArrayBuffer }>(query, id);
    return new Blob(parts.toArray().map(({ bytes }) => bytes)).text();
  }

  delete(id: number): void {
    this.sql.exec("DELETE FROM payloads WHERE delivery = ?", id);
  }
}
