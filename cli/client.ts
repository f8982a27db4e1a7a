import { Client } from "../client/client.ts";
import { ApiError } from "../client/errors.ts";
import { messageOf } from "../schema/text.ts";
import { UserError } from "./user-error.ts";

const unanswered = new Set<(error: Error) => void>();
process.on("beforeExit", () => {
  for (const reject of unanswered) reject(new Error("it closed the connection"));
});

/** Node 20's first fetch never settles if the peer hangs up at once, and the command would end without a word. */
function fetchOrFail(url: string, init: RequestInit): Promise<Response> {
  return new Promise((resolve, reject) => {
    unanswered.add(reject);
    fetch(url, init)
      .then(resolve, reject)
      .finally(() => unanswered.delete(reject));
  });
}

/** Whether commands go to a server. Without one, swarms run and are kept on this machine. */
export function usesServer(): boolean {
  return Boolean(process.env.SWARMDEX_URL);
}

export function clientFromEnv(env: NodeJS.ProcessEnv = process.env): Client {
  const url = env.SWARMDEX_URL?.trim();
  const token = env.SWARMDEX_TOKEN?.trim();
  if (!url) throw new UserError("Set SWARMDEX_URL to the server's address (`swarmdex serve` starts one here)");
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new UserError(`SWARMDEX_URL must be an http:// or https:// address, not "${url}"`);
  }
  if (!token) throw new UserError(`Set SWARMDEX_TOKEN to a token for ${url}`);
  return new Client(url, checkToken(token), { fetch: fetchOrFail });
}

export function checkToken(token: string): string {
  if (/^[!-~]+$/.test(token)) return token;
  throw new UserError("SWARMDEX_TOKEN must be printable ASCII without spaces");
}

/** An error's message, with the variable to look at if the server's refusal points to one. */
export function explainError(error: unknown): string {
  if (!(error instanceof ApiError)) return messageOf(error);
  if (error.status === 401) return `${error.message} (check SWARMDEX_TOKEN)`;
  return error.code === null ? `${error.message}: is SWARMDEX_URL right?` : error.message;
}
