import type { z } from "zod";
import { parseJsonAsWritten, stringifyAsWritten } from "../schema/exact-json.ts";
import { describeIssues, problemSchema } from "../schema/problem.ts";
import { retryAfterMs } from "../schema/retry-after.ts";
import { messageOf, parseJsonOrUndefined } from "../schema/text.ts";
import { ApiError, UnreachableError } from "./errors.ts";
import { parseAnswer } from "./parse-answer.ts";
import { pause } from "./pause.ts";

const TIMEOUT_MS = 120_000;
const RATE_LIMIT_WAITS = 10;
const RATE_LIMIT_WAIT_MS = 1000;
const NOT_MODIFIED = 304;
/** In a browser, a path on the page's own origin will do. */
const SERVER_ADDRESS = /^\s*(?:https?:\/\/|\/|$)/i;

interface ClientOptions {
  /** In place of the global one. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface SendOptions {
  /** Sent as JSON. */
  body?: unknown;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** Marks a POST that is safe to send twice. */
  repeatable?: boolean;
  /** For an event's payload. In the body and the answer, a number such as 3.10 is a `LosslessNumber`. */
  numbersAsWritten?: boolean;
}

/** An answer, kept with the headers that hold its ETag. */
export interface Tagged {
  headers: Headers;
  bytes: Uint8Array;
}

export const pathOf = (...segments: string[]): string => `/v1/${segments.map(encodeURIComponent).join("/")}`;

/** Requests to one server with one token. It uses only what browsers, Workers and Node all have. */
export class Connection {
  readonly url: string;
  readonly token: string;
  readonly #fetch: NonNullable<ClientOptions["fetch"]>;

  constructor(url: string, token: string, options: ClientOptions = {}) {
    // fetch would fail on these as it does in an outage, and would quote the token.
    if (!SERVER_ADDRESS.test(url))
      throw new Error(`The server's address must start with http:// or https://: "${url}"`);
    if (!/^[!-~]*$/.test(token.trim())) throw new Error("A token has no spaces, and only ASCII characters");
    this.url = url.replace(/\/+$/, "");
    this.token = token.trim();
    this.#fetch = options.fetch ?? ((url, init) => fetch(url, init));
  }

  /** Any route that answers JSON. */
  async request<Answer>(
    method: string,
    path: string,
    { schema, ...options }: SendOptions & { schema: z.ZodType<Answer> },
  ): Promise<Answer> {
    const text = await this.readText(await this.send(method, path, options));
    const parseJson = options.numbersAsWritten ? parseJsonAsWritten : JSON.parse;
    const parsed = parseAnswer(schema, parseJsonOrUndefined(text, parseJson));
    if (parsed.success) return parsed.data;
    throw new Error(`${this.url} did not answer as a swarmdex server does: ${describeIssues(parsed.error)}`);
  }

  /** Reads a route again. The server sends no body if `known` is still its answer. */
  async revalidate(path: string, known: Tagged | undefined, options: SendOptions): Promise<Tagged> {
    const etag = known?.headers.get("etag");
    const response = await this.send("GET", path, { ...options, headers: etag ? { "if-none-match": etag } : {} });
    const body = await response.arrayBuffer().catch((error: unknown) => Promise.reject(this.unreachable(error)));
    const isUnchanged = known && response.status === NOT_MODIFIED;
    return { headers: response.headers, bytes: isUnchanged ? known.bytes : new Uint8Array(body) };
  }

  protected async send(method: string, path: string, options: SendOptions = {}): Promise<Response> {
    for (let waits = 0; ; waits++) {
      const response = await this.#reach(method, path, options);
      if (response.ok || response.status === NOT_MODIFIED) return response;
      const body = parseJsonOrUndefined(await this.readText(response));
      const { data: problem } = problemSchema.safeParse(body);
      if (problem?.code !== "rate_limited" || waits === RATE_LIMIT_WAITS) {
        const detail = problem?.detail ?? `${this.url}${path} answered ${response.status}`;
        throw new ApiError(response.status, problem?.code ?? null, detail, body);
      }
      const waitMs = retryAfterMs(response.headers.get("retry-after")) || RATE_LIMIT_WAIT_MS;
      await pause(waitMs, options.signal);
    }
  }

  protected readText(response: Response): Promise<string> {
    return response.text().catch((error: unknown) => Promise.reject(this.unreachable(error)));
  }

  protected unreachable(error: unknown): UnreachableError {
    // fetch says only "fetch failed"; the cause has the reason.
    const cause = error instanceof Error && error.cause ? error.cause : error;
    return new UnreachableError(`Cannot reach ${this.url}: ${messageOf(cause) || "the connection failed"}`);
  }

  /** A kept connection may have been closed while this process was busy, so what is safe to repeat gets a second try. */
  #reach(
    method: string,
    path: string,
    { body, query = {}, headers, signal, repeatable, numbersAsWritten }: SendOptions,
  ): Promise<Response> {
    const url = this.url + path + queryString(query);
    const init: RequestInit = {
      method,
      headers: {
        authorization: `Bearer ${this.token}`,
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: numbersAsWritten && body !== undefined ? stringifyAsWritten(body) : JSON.stringify(body),
      redirect: "manual",
      signal: signal ?? AbortSignal.timeout(TIMEOUT_MS),
    };
    const isSafeToRepeat = method !== "POST" || repeatable;
    return this.#fetch(url, init)
      .catch((error: unknown) => (isSafeToRepeat ? this.#fetch(url, init) : Promise.reject(error)))
      .catch((error: unknown) => Promise.reject(this.unreachable(error)));
  }
}

function queryString(query: NonNullable<SendOptions["query"]>): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) parameters.set(name, String(value));
  }
  const text = parameters.toString();
  return text && `?${text}`;
}
