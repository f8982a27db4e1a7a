// Waits until a Worker that was just uploaded answers at its address.
import pRetry from "p-retry";
import type { Client } from "../../client/client.ts";
import { ApiError, UnreachableError } from "../../client/errors.ts";
import { say } from "../terminal.ts";
import { interrupted } from "./wrangler.ts";

const REQUEST_MS = 20_000;

/** An answer without a code is Cloudflare's own page, not the Worker's. */
export function isStillSpreading(error: unknown, tokenIsNew: boolean): boolean {
  if (error instanceof ApiError) return error.code === null || (error.status === 401 && tokenIsNew);
  return error instanceof UnreachableError;
}

/** Any other failure is the Worker's own answer, and is left to the step that follows. */
export async function waitForWorker(client: Client, tokenIsNew: boolean, seconds: number): Promise<void> {
  let lastMessage: string | undefined;
  const ask = (): Promise<unknown> =>
    client.whoami(AbortSignal.any([interrupted, AbortSignal.timeout(REQUEST_MS)])).catch((error: unknown) => {
      if (isStillSpreading(error, tokenIsNew)) throw error;
    });
  await pRetry(ask, {
    retries: Number.POSITIVE_INFINITY,
    maxTimeout: 10_000,
    maxRetryTime: seconds * 1000,
    signal: interrupted,
    onFailedAttempt({ error, attemptNumber }) {
      if (attemptNumber === 1) {
        say(
          `Waiting up to ${seconds} s for ${client.url}. A new name needs DNS records and a certificate, which can ` +
            "take several minutes, and a new token must reach every data centre",
        );
      }
      if (error.message !== lastMessage) say(`Not yet: ${error.message}`);
      lastMessage = error.message;
    },
  });
}
