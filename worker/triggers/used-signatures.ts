// Another system's webhook signs no address. So a signature belongs to the first hook that it reaches, for as long as it is valid.
import { DAY_MS } from "../../schema/time.ts";

/** Past its validity, since a message that came in time may wait in the inbox. */
const KEPT_MS = 30 * DAY_MS;

export interface SignatureUse {
  /** A hash of the signature. */
  digest: string;
  /** The project and the template. */
  hook: string;
  /** When its timestamp stops being recent. One without a timestamp is valid for ever. */
  validUntil: number;
}

export class UsedSignatures {
  constructor(private readonly sql: SqlStorage) {
    sql.exec(`
      CREATE TABLE IF NOT EXISTS signatures (
        digest TEXT PRIMARY KEY, hook TEXT NOT NULL, valid_until INTEGER NOT NULL) WITHOUT ROWID;
      CREATE INDEX IF NOT EXISTS signatures_valid ON signatures (valid_until)`);
  }

  /** Gives the reason if the signature is not valid for this hook. */
  claim({ digest, hook, validUntil }: SignatureUse, now: number): string | null {
    this.sql.exec("DELETE FROM signatures WHERE valid_until < ?", now - KEPT_MS);
    this.sql.exec("INSERT OR IGNORE INTO signatures VALUES (?, ?, ?)", digest, hook, validUntil);
    const first = this.sql.exec("SELECT hook FROM signatures WHERE digest = ?", digest).one();
    if (first.hook === hook) return null;
    return "This signed message was already sent to another hook. Sign one for each hook, with its own webhook-id or its own secret";
  }
}
