// One shell in a sandbox, which runs the runner's own commands in a worktree. A sandbox for each would cost an attempt
// more than all its git does.
import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import type { Access, Place } from "../process/place.ts";
import { shellQuote } from "../shell-quote.ts";

export interface ShellCommand {
  program: string;
  args: readonly string[];
  cwd: string;
  /** Added to the shell's own variables. */
  env?: Record<string, string>;
  stdin?: string;
}

export interface ShellAnswer {
  /** `null` if the shell ended first. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

/** An attempt's filter could print for ever. */
const MOST_CHARACTERS = 2 ** 28;

/** The line that runs `command`, and then ends both of its outputs with `mark`. */
function scriptFor({ program, args, cwd, env = {}, stdin = "" }: ShellCommand, mark: string): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${shellQuote(value)}`);
  const words = [...variables, "exec", ...[program, ...args].map(shellQuote)].join(" ");
  const run = `(cd ${shellQuote(cwd)} && ${words})`;
  // A shell's word cannot hold a NUL, and `%b` makes one.
  const escaped = stdin.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000");
  const fed = stdin === "" ? `${run} </dev/null` : `printf %b ${shellQuote(escaped)} 2>/dev/null | ${run}`;
  return `${fed}; printf '%s%03d' ${mark} $?; printf '%s000' ${mark} >&2\n`;
}

/** Collects one output of one command, up to the mark and the three digits that follow it. */
class MarkedOutput {
  text = "";
  code: number | null = null;
  readonly #mark: string;
  #tail = "";

  constructor(mark: string) {
    this.#mark = mark;
  }

  add(chunk: string): void {
    if (this.code !== null) return;
    this.text += chunk;
    const recent = this.#tail + chunk;
    this.#tail = recent.slice(-this.#mark.length - 2);
    const found = new RegExp(`${this.#mark}(\\d{3})`).exec(recent);
    if (!found) return;
    this.text = this.text.slice(0, found.index - recent.length);
    this.code = Number(found[1]);
  }
}

interface ShellOptions {
  cwd: string;
  env: Record<string, string>;
  access: Access;
}

export class ConfinedShell {
  readonly #input = new PassThrough();
  readonly #ending = new AbortController();
  readonly #ended: Promise<unknown>;
  #hear: (output: "stdout" | "stderr", text: string) => void = () => {};
  #isOver = false;

  constructor(place: Place, options: ShellOptions) {
    this.#ended = place
      .run({
        ...options,
        program: "/bin/sh",
        args: [],
        stdin: this.#input,
        signal: this.#ending.signal,
        onStdout: (text) => this.#hear("stdout", text),
        onStderr: (text) => this.#hear("stderr", text),
      })
      .finally(() => {
        this.#isOver = true;
      });
    // The command that waits for it reports why it could not start.
    this.#ended.catch(() => {});
  }

  get isOver(): boolean {
    return this.#isOver || this.#ending.signal.aborted;
  }

  /** One command at a time. An abort ends the shell. */
  async run(command: ShellCommand, signal: AbortSignal): Promise<ShellAnswer> {
    const mark = randomUUID();
    const outputs = { stdout: new MarkedOutput(mark), stderr: new MarkedOutput(mark) };
    const { stdout, stderr } = outputs;
    const end = (): void => this.#ending.abort();
    signal.addEventListener("abort", end);
    await new Promise((resolve, reject) => {
      this.#hear = (output, text) => {
        if (outputs[output].text.length > MOST_CHARACTERS) return end();
        outputs[output].add(text);
        if (stdout.code !== null && stderr.code !== null) resolve(null);
      };
      this.#ended.then(resolve, reject);
      this.#input.write(scriptFor(command, mark));
    }).finally(() => signal.removeEventListener("abort", end));
    return { exitCode: stdout.code, stdout: stdout.text, stderr: stderr.text };
  }

  /** Call it while no command runs. Resolves once the shell and all that its commands left running are gone. */
  async close(): Promise<void> {
    this.#input.end();
    const stuck = setTimeout(() => this.#ending.abort(), 1000);
    await this.#ended.catch(() => {});
    clearTimeout(stuck);
  }
}
