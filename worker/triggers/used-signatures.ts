// Another system's webhook signs no address. So a signature belongs to the first hook that it reaches, for as long as it is valid.
import type { Checked } from "../../schema/swarm/plan.ts";
import { DAY_MS } from "../../schema/time.ts";

/** Past its validity, since a message that came in time may wait in the inbox. */
const KEPT_MS = 30 * DAY_MS;

export interface SignatureUse {
  /** A hash of the signature. */
  digest: string;
  /** The project and the template. */
  hook: string;
  /** When its timestamp stops being recent. Without a timestamp: when the same bytes become a new event. */
  validUntil: number;
}

export class UsedSignatures {
  constructor(private readonly sql: SqlStorage) {
    sql.exec(`
      CREATE TABLE IF NOT EXISTS signatures (
        digest TEXT PRIMARY KEY, hook TEXT NOT NULL, valid_until INTEGER NOT NULL) WITHOUT ROWID;
      CREATE INDEX IF NOT EXISTS signatures_valid ON signatures (valid_until)`);
  }

  /**
   * Refuses a signature that belongs to another hook. Else gives the `validUntil` of the message that this one
   * repeats, or its own if it came after that time or is the first.
   */
  claim({ digest, hook, validUntil }: SignatureUse, receivedAt: number): Checked<number> {
    this.sql.exec("DELETE FROM signatures WHERE valid_until < ?", Date.now() - KEPT_MS);
    const insert = `INSERT INTO signatures VALUES (?, ?, ?) ON CONFLICT (digest)
      DO UPDATE SET valid_until = excluded.valid_until WHERE hook = excluded.hook AND valid_until < ?`;
    this.sql.exec(insert, digest, hook, validUntil, receivedAt);
    const query = "SELECT hook, valid_until FROM signatures WHERE digest = ?";
    const first = this.sql.exec<{ hook: string; valid_until: number }>(query, digest).one();
    if (first.hook === hook) return { ok: true, value: first.valid_until };
    const detail =
      "This signed message was already sent to another hook. Sign one for each hook, with its own webhook-id or its own secret";
    return { ok: false, detail };
  }
}
