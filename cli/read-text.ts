// Reads what a person has to say to an agent: typed on the terminal, or piped in.
import { createInterface, type Interface } from "node:readline";
import { say } from "./terminal.ts";
import { UserError } from "./user-error.ts";

/** Well past what the server takes. It is only there so that an endless pipe is refused. */
const MOST_PIPED_BYTES = 1024 * 1024;
const TYPE_AHEAD_MS = 200;

export function isPersonAtTerminal(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

export async function readPipedText(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MOST_PIPED_BYTES) throw new UserError("The text on stdin is too long");
    chunks.push(chunk);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)).replace(/\r\n?/g, "\n");
  } catch {
    throw new UserError("The text on stdin is not UTF-8");
  }
}

function openReader(interrupted: AbortSignal | undefined): Interface {
  const reader = createInterface({ input: process.stdin, output: process.stderr, signal: interrupted });
  // While a line is edited, the terminal sends Ctrl-C as a key and not as a signal.
  reader.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  // A terminal that has closed fails each call with EIO, also the one that restores its mode as the reader closes.
  reader.on("error", () => setImmediate(() => reader.close()));
  return reader;
}

/** Lines up to an empty one or Ctrl-D. Empty if nothing was typed, or if it was interrupted or the terminal closed. */
export function readTypedText(prompt: string, interrupted?: AbortSignal): Promise<string> {
  say(`${prompt} (an empty line ends it):`);
  const reader = openReader(interrupted);
  const lines: string[] = [];
  const typed = (): string => lines.join("\n").trim();

  function closeOrPrompt(): void {
    const isAtEmptyLine = lines.at(-1) === "" && !reader.line;
    if (isAtEmptyLine && typed() !== "") reader.close();
    else reader.prompt(true);
  }

  let afterInput: NodeJS.Immediate | undefined;
  reader.on("line", (line) => {
    lines.push(line);
    // Pasted text arrives at once, and an empty line within it is not its end.
    clearImmediate(afterInput);
    afterInput = setImmediate(closeOrPrompt);
  });
  reader.prompt();
  return new Promise((resolve) => {
    reader.on("close", () => {
      clearImmediate(afterInput);
      // Ctrl-D is a key here, so stdin itself ends only with the terminal.
      resolve(interrupted?.aborted || !process.stdin.readable ? "" : typed());
    });
  });
}

/** Asks until one of `choices`, or its first letter, is typed. `null` on Ctrl-D, or if it was interrupted. */
export function choose<Choice extends string>(
  question: string,
  choices: readonly Choice[],
  interrupted: AbortSignal,
): Promise<Choice | null> {
  const reader = openReader(interrupted);
  let choice: Choice | undefined;

  function onLine(line: string): void {
    const typed = line.trim().toLowerCase();
    choice = choices.find((each) => each === typed || each[0] === typed);
    if (choice) reader.close();
    else reader.prompt();
  }

  // What was typed before the question was shown is no answer to it.
  const asking = setTimeout(() => {
    reader.setPrompt(`${question} [${choices.join("/")}] `);
    if (reader.line) reader.write(null, { ctrl: true, name: "u" });
    reader.on("line", onLine).prompt();
  }, TYPE_AHEAD_MS);
  return new Promise((resolve) => {
    reader.on("close", () => {
      clearTimeout(asking);
      reader.off("line", onLine);
      resolve(choice ?? null);
    });
  });
}

/** Only "y" or "yes" agrees. Ctrl-C and Ctrl-D decline. */
export function confirm(question: string, interrupted: AbortSignal): Promise<boolean> {
  const reader = createInterface({ input: process.stdin, output: process.stderr, signal: interrupted });
  return new Promise((resolve) => {
    reader.on("close", () => resolve(false));
    reader.question(`${question} [y/N] `, (answer) => {
      resolve(/^y(es)?$/i.test(answer.trim()));
      reader.close();
    });
  });
}
