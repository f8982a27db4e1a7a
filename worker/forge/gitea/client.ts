// Sends requests to Gitea's API, and turns every failure into a `ForgeError`.
import { z } from "zod";
import { retryAfterMs } from "../../../schema/retry-after.ts";
import { cutText, messageOf, oneLine, parseJsonOrUndefined, wasCut } from "../../../schema/text.ts";
import type { Env } from "../../env.ts";
import { readSettings } from "../../settings.ts";
import { ForgeError, notTooLate } from "../error.ts";
import { readStart } from "../read-start.ts";

const TIMEOUT_MS = 20_000;
/** Gitea's default for `MAX_RESPONSE_ITEMS`. A server may give fewer. */
const PAGE_SIZE = 50;
/** Holds the largest blob that Gitea sends by default, 10 MiB, in base64. */
const ANSWER_BYTES = 16 * 1024 * 1024;
const MESSAGE_BYTES = 500;
/** Gitea has no rate limit, but a proxy in front of it may. */
const UNNAMED_PAUSE_MS = 60_000;

export interface ApiCall {
  method?: "POST" | "PATCH";
  /** Below `/api/v1`, already escaped. */
  path: string;
  query?: Record<string, string | number | boolean>;
  body?: object;
}

interface Answer {
  /** Cut to the limit that was asked for. */
  text: string;
  headers: Headers;
}

const refusalSchema = z.object({ message: z.string() });

function toRefusal({ status, headers }: Response, text: string): ForgeError {
  const isRedirect = status >= 300 && status < 400;
  const said = refusalSchema.safeParse(parseJsonOrUndefined(text)).data?.message ?? "no reason given";
  const why = isRedirect ? "the repository has moved, or SWARMDEX_GITEA_URL is not the server's address" : said;
  const pauseMs = retryAfterMs(headers.get("retry-after")) || UNNAMED_PAUSE_MS;
  const retryAt = status === 429 ? notTooLate(Date.now() + pauseMs) : null;
  const retryable = retryAt !== null || status >= 500 || status === 408;
  const message = `Gitea answered ${status}: ${cutText(oneLine(why), MESSAGE_BYTES)}`;
  return new ForgeError(message, retryable, retryAt, status);
}

function parseAnswer<Value>({ text }: Answer, schema: z.ZodType<Value>): Value {
  if (wasCut(text, ANSWER_BYTES)) throw new ForgeError("Gitea's answer is over 16 MiB: ask for less at once");
  const parsed = schema.safeParse(parseJsonOrUndefined(text));
  if (!parsed.success) throw new ForgeError("Gitea's answer was cut off or not as documented", true);
  return parsed.data;
}

export class GiteaClient {
  requests = 0;
  /** The path of the repository's routes. */
  readonly repo: string;
  readonly owner: string;

  constructor(
    private readonly env: Env,
    readonly repository: string,
  ) {
    const [owner = "", name = ""] = repository.split("/");
    this.owner = owner;
    this.repo = `/repos/${encodeURIComponent(owner)}/${encodeURIComponent(name)}`;
  }

  async json<Value>(call: ApiCall, schema: z.ZodType<Value>): Promise<Value> {
    return parseAnswer(await this.#send(call, ANSWER_BYTES), schema);
  }

  async textStart(call: ApiCall, maxBytes: number): Promise<string> {
    return (await this.#send(call, maxBytes)).text;
  }

  async *list<Item>(call: ApiCall, pageSchema: z.ZodType<Item[]>, maxPages: number): AsyncGenerator<Item> {
    let seen = 0;
    for (let page = 1; page <= maxPages; page++) {
      const answer = await this.#send({ ...call, query: { ...call.query, limit: PAGE_SIZE, page } }, ANSWER_BYTES);
      const items = parseAnswer(answer, pageSchema);
      yield* items;
      seen += items.length;
      // Neither sign is enough alone: a server may have smaller pages, and some routes count only the page.
      const isLast = items.length < PAGE_SIZE && seen >= Number(answer.headers.get("x-total-count"));
      if (isLast || items.length === 0) return;
    }
  }

  async #send({ method, path, query = {}, body }: ApiCall, maxBytes: number): Promise<Answer> {
    const { SWARMDEX_GITEA_URL: server, SWARMDEX_GITEA_TOKEN: token } = readSettings(this.env);
    if (!server || !token) throw new ForgeError("Set both SWARMDEX_GITEA_URL and SWARMDEX_GITEA_TOKEN");
    const url = new URL(`${server.replace(/\/+$/, "")}/api/v1${path}`);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
    this.requests += 1;
    try {
      const response = await fetch(url, {
        method: method ?? "GET",
        headers: { authorization: `token ${token}`, "content-type": "application/json", "user-agent": "swarmdex" },
        body: body ? JSON.stringify(body) : null,
        // A redirect could take the token to another server.
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const text = response.body ? await readStart(response.body, maxBytes) : "";
      if (!response.ok) throw toRefusal(response, text);
      return { text, headers: response.headers };
    } catch (error) {
      if (error instanceof ForgeError) throw error;
      throw new ForgeError(`Gitea did not answer: ${cutText(oneLine(messageOf(error)), MESSAGE_BYTES)}`, true);
    }
  }
}
