// A folder of JSON records, one for each attempt, from which a runner goes on after a restart.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { z } from "zod";
import { messageOf } from "../schema/text.ts";

/** A change that fails is only logged, since a full disk must not keep work from being pushed or reported. */
export class RecordFolder<Value> {
  readonly #folder: string;
  readonly #schema: z.ZodType<Value>;
  readonly #log: (line: string) => void;
  readonly #unwritten = new Map<string, Value>();

  constructor(folder: string, schema: z.ZodType<Value>, log: (line: string) => void) {
    this.#folder = folder;
    this.#schema = schema;
    this.#log = log;
    mkdirSync(folder, { recursive: true });
  }

  readAll(): Value[] {
    return readdirSync(this.#folder).flatMap((name) => {
      const file = path.join(this.#folder, name);
      try {
        return [this.#schema.parse(JSON.parse(readFileSync(file, "utf8")))];
      } catch {
        // A kill cut it short, so its attempt runs again.
        this.#logFailure(() => rmSync(file));
        return [];
      }
    });
  }

  write(attemptId: string, record: Value): void {
    this.#unwritten.set(attemptId, record);
    this.#logFailure(() => {
      writeFileSync(this.#fileOf(attemptId), JSON.stringify(record));
      this.#unwritten.delete(attemptId);
    });
  }

  /** Writes the records that a full disk refused. */
  catchUp(): void {
    for (const [attemptId, record] of [...this.#unwritten]) this.write(attemptId, record);
  }

  remove(attemptId: string): void {
    this.#unwritten.delete(attemptId);
    this.#logFailure(() => rmSync(this.#fileOf(attemptId), { force: true }));
  }

  #fileOf(attemptId: string): string {
    return path.join(this.#folder, `${encodeURIComponent(attemptId)}.json`);
  }

  #logFailure(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.#log(`Cannot update the records in ${this.#folder}: ${messageOf(error)}`);
    }
  }
}
