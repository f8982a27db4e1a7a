import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type AttemptResult, attemptResultSchema } from "../../schema/runner/protocol.ts";
import { messageOf } from "../../schema/text.ts";

/** Results that the server has not acknowledged. Leases outlast a restart, so these spare attempts a second run. */
export class ResultFiles {
  readonly #folder: string;
  readonly #log: (line: string) => void;
  readonly #unwritten = new Map<string, AttemptResult>();

  constructor(folder: string, log: (line: string) => void) {
    this.#folder = folder;
    this.#log = log;
    mkdirSync(folder, { recursive: true });
  }

  readAll(): AttemptResult[] {
    return readdirSync(this.#folder).flatMap((name) => {
      const file = path.join(this.#folder, name);
      try {
        return [attemptResultSchema.parse(JSON.parse(readFileSync(file, "utf8")))];
      } catch {
        // Cut short by the kill: its attempt runs again.
        this.#tolerate(() => rmSync(file));
        return [];
      }
    });
  }

  write(result: AttemptResult): void {
    this.#unwritten.set(result.attempt_id, result);
    this.#tolerate(() => {
      writeFileSync(this.#fileOf(result), JSON.stringify(result));
      this.#unwritten.delete(result.attempt_id);
    });
  }

  /** Writes those that a full disk refused. */
  catchUp(): void {
    for (const result of [...this.#unwritten.values()]) this.write(result);
  }

  remove(result: AttemptResult): void {
    this.#unwritten.delete(result.attempt_id);
    this.#tolerate(() => rmSync(this.#fileOf(result), { force: true }));
  }

  #fileOf({ attempt_id }: AttemptResult): string {
    return path.join(this.#folder, `${encodeURIComponent(attempt_id)}.json`);
  }

  /** A full disk must not keep a result from being reported. */
  #tolerate(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.#log(`Cannot update the results on disk: ${messageOf(error)}`);
    }
  }
}
