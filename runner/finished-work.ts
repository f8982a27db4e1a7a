// A file for each attempt whose command or agent has ended, and whose push or check has not. After a restart the
// attempt goes on from it, so that the work is not paid for twice.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { commitSchema } from "../schema/git.ts";
import { assignmentSchema, attemptResultSchema } from "../schema/runner/protocol.ts";
import { messageOf } from "../schema/text.ts";

const recordSchema = z.object({
  assignment: assignmentSchema,
  /** What is reported once the work is pushed, but for the check. Its secrets are masked. */
  outcome: attemptResultSchema,
  /** The commit that holds the files as the work left them. */
  tip: commitSchema,
});
export type FinishedRecord = z.output<typeof recordSchema>;

export class FinishedWork {
  readonly #folder: string;
  readonly #log: (line: string) => void;

  constructor(folder: string, log: (line: string) => void) {
    this.#folder = folder;
    this.#log = log;
    mkdirSync(folder, { recursive: true });
  }

  readAll(): FinishedRecord[] {
    return readdirSync(this.#folder).flatMap((name) => {
      const file = path.join(this.#folder, name);
      try {
        return [recordSchema.parse(JSON.parse(readFileSync(file, "utf8")))];
      } catch {
        // Cut short by a kill: its attempt runs again.
        this.#tolerate(() => rmSync(file));
        return [];
      }
    });
  }

  write(record: FinishedRecord): void {
    this.#tolerate(() => writeFileSync(this.#fileOf(record.assignment.attempt_id), JSON.stringify(record)));
  }

  remove(attemptId: string): void {
    this.#tolerate(() => rmSync(this.#fileOf(attemptId), { force: true }));
  }

  #fileOf(attemptId: string): string {
    return path.join(this.#folder, `${attemptId}.json`);
  }

  /** A full disk must not keep the work from being pushed. */
  #tolerate(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.#log(`Cannot update the record of finished work: ${messageOf(error)}`);
    }
  }
}
