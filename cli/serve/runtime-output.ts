import type { Readable } from "node:stream";
import { messageOf } from "../../schema/text.ts";
import { MiniflareCoreError } from "./miniflare.ts";

const WORKERD_ENDED = ["ERR_ADDRESS_IN_USE", "ERR_RUNTIME_FAILURE"];

/** What workerd prints: the cause of a failed start, and after a good one the Worker's log. */
export class RuntimeOutput {
  #serving = false;
  #startErrors = Promise.resolve("");

  watch(stdout: Readable, stderr: Readable): void {
    for (const stream of [stdout, stderr]) {
      stream.on("data", (chunk) => {
        if (this.#serving) process.stderr.write(chunk);
      });
    }
    let stderrText = "";
    stderr.on("data", (chunk) => {
      if (!this.#serving) stderrText += chunk;
    });
    this.#startErrors = new Promise((resolve) => stderr.once("close", () => resolve(stderrText.trim())));
    // Miniflare gives no other sign that workerd has died.
    stdout.on("end", () => {
      if (this.#serving) process.exit(1);
    });
  }

  started(): void {
    this.#serving = true;
  }

  async explain(error: unknown, port: number): Promise<string> {
    if (!(error instanceof MiniflareCoreError && WORKERD_ENDED.includes(error.code))) return messageOf(error);
    // Miniflare picks its code by what it has read so far, which on a busy machine can be nothing.
    const stderrText = await this.#startErrors;
    if (/(?:Cannot|Can't) assign requested address/.test(stderrText)) return "--host is not an address of this machine";
    return stderrText.includes("Address already in use")
      ? `Port ${port} is already in use: choose another with --port`
      : `The server could not start: ${stderrText || "workerd ended without a message"}`;
  }
}
