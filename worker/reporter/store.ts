import { newReport, type Report } from "../forge/report/report.ts";

/** A swarm that keeps changing is read no more often than this. */
const READ_GAP_MS = 1000;

const TABLES = `
  CREATE TABLE IF NOT EXISTS reports (
    swarm TEXT PRIMARY KEY,
    report TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    changes INTEGER NOT NULL DEFAULT 1,
    read_at INTEGER NOT NULL DEFAULT 0,
    expires_at INTEGER,
    status_key TEXT,
    created_at TEXT
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS reports_by_due ON reports (due_at);
  CREATE INDEX IF NOT EXISTS reports_by_status ON reports (status_key, created_at) WHERE status_key IS NOT NULL`;

export type OutboxRow = { swarm: string; due_at: number; changes: number; expires_at: number | null };

/** The reporter's outbox: one row for each swarm, however often it has changed. */
export class ReportStore {
  constructor(private readonly sql: SqlStorage) {
    sql.exec(TABLES);
  }

  mark(swarm: string, now: number): void {
    this.sql.exec(
      `INSERT INTO reports (swarm, report, due_at) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
       SET changes = changes + 1, expires_at = NULL, due_at = min(due_at, max(?3, read_at + ${READ_GAP_MS}))`,
      swarm,
      JSON.stringify(newReport()),
      now,
    );
  }

  next(): OutboxRow | undefined {
    return this.sql
      .exec<OutboxRow>("SELECT swarm, due_at, changes, expires_at FROM reports ORDER BY due_at LIMIT 1")
      .toArray()[0];
  }

  read(swarm: string): Report | null {
    const [row] = this.sql.exec<{ report: string }>("SELECT report FROM reports WHERE swarm = ?", swarm).toArray();
    return row ? JSON.parse(row.report) : null;
  }

  save(swarm: string, report: Report): void {
    this.sql.exec("UPDATE reports SET report = ? WHERE swarm = ?", JSON.stringify(report), swarm);
  }

  /** Whether no newer swarm writes the same status, which the end of this one would otherwise cover. */
  claimStatus(swarm: string, key: string, createdAt: string): boolean {
    this.sql.exec(
      "UPDATE reports SET status_key = ?, created_at = ? WHERE swarm = ? AND status_key IS NULL",
      key,
      createdAt,
      swarm,
    );
    return (
      this.sql.exec("SELECT 1 FROM reports WHERE status_key = ? AND created_at > ? LIMIT 1", key, createdAt).toArray()
        .length === 0
    );
  }

  /** A change that came since `row` was read keeps the swarm due. */
  settle(row: OutboxRow, dueAt: number, expiresAt: number | null, now: number): void {
    this.sql.exec(
      `UPDATE reports SET read_at = ?1, due_at = iif(changes = ?2, ?3, ?1 + ${READ_GAP_MS}),
       expires_at = iif(changes = ?2, ?4, NULL) WHERE swarm = ?5`,
      now,
      row.changes,
      Math.ceil(dueAt),
      expiresAt,
      row.swarm,
    );
  }

  remove(swarm: string): void {
    this.sql.exec("DELETE FROM reports WHERE swarm = ?", swarm);
  }
}
