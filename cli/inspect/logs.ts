import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { isTransient } from "../../client/errors.ts";
import type { Reached } from "../reach/swarms.ts";
import { printable, printJson, say } from "../terminal.ts";
import { chooseAttempt, type FoundAttempt, findAttempts } from "./attempts.ts";

export interface LogOptions {
  attempt?: number;
  follow?: boolean;
  json?: boolean;
}

interface AttemptLog {
  attempt_id: string;
  attempt: number;
  text: string;
  done: boolean;
}

const POLL_MS = 500;

const UNATTENDED = "No command is at work on this run, so there is nothing to follow";

export async function showLogs(
  { client, id: swarm, isAttended }: Reached,
  task: string,
  options: LogOptions,
): Promise<void> {
  const { attempt, json } = options;
  let wasAttended = isAttended();
  let follow = options.follow && wasAttended;
  if (options.follow && !follow) say(UNATTENDED);
  const ask = follow ? untilAnswered : <Answer>(request: () => Promise<Answer>) => request();
  const logs: AttemptLog[] = [];

  /** When a local run's owner leaves, one more read gets its last lines, and gives another command time to take over. */
  async function waitForMore(): Promise<void> {
    if (!wasAttended && !isAttended()) {
      follow = false;
      return say(UNATTENDED);
    }
    await sleep(POLL_MS);
    wasAttended = isAttended();
  }

  async function read({ id, number }: FoundAttempt): Promise<void> {
    const log = { attempt_id: id, attempt: number, text: "", done: false };
    logs.push(log);
    if (logs.length > 1) say(`Attempt ${number} has started`);
    for (let after = 0; !log.done; ) {
      const page = await ask(() => client.log(swarm, id, after));
      after = page.next;
      log.done = page.done;
      if (json) log.text += page.text;
      if (!json) process.stdout.write(printable(page.text));
      else if (follow) process.stderr.write(printable(page.text));
      if (page.text || page.done) continue;
      if (!follow) return;
      await waitForMore();
    }
  }

  let found = await findAttempts(client, swarm, task);
  const lookAgain = async (): Promise<void> => {
    await waitForMore();
    found = await ask(() => findAttempts(client, swarm, task));
  };
  const mayYetStart = (): boolean => !found.ended && (found.attempts.at(-1)?.number ?? 0) < (attempt ?? 1);
  if (follow && mayYetStart()) say(`Waiting for ${task} to start${found.reason ? `: ${found.reason}` : ""}`);
  while (follow && mayYetStart()) await lookAgain();
  await read(chooseAttempt(found, task, attempt));
  while (follow && attempt === undefined) {
    const lastRead = found.attempts.findIndex(({ id }) => id === logs.at(-1)?.attempt_id);
    const next = found.attempts[lastRead + 1];
    if (next) await read(next);
    else if (found.ended) break;
    else await lookAgain();
  }
  if (json) printJson({ logs });
}

function untilAnswered<Answer>(request: () => Promise<Answer>): Promise<Answer> {
  return pRetry(request, {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: POLL_MS,
    maxTimeout: POLL_MS,
    onFailedAttempt({ error, attemptNumber }) {
      if (!isTransient(error)) throw error;
      if (attemptNumber === 1) say(`${error.message}. Trying again until it answers`);
    },
  });
}
