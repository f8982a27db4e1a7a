// Stands between an agent program and its model. The program holds a placeholder, and the login is added here.
import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Dispatcher } from "undici";
import { messageOf } from "../../../schema/text.ts";
import type { Execution } from "../executor.ts";
import { MISCONFIGURED, type Setback, setbackOfAnswer, setbackOfError } from "./setback.ts";
import { upstreamDispatcher } from "./upstream.ts";

export interface ModelApi {
  /** The base URL, to which a request's path is added. Its query goes with every request. */
  url: string;
  /** Fits `METHOD /path` of the requests that an agent needs. The login may open others, such as files and billing. */
  requests: RegExp;
  /** The headers that log in. Asked for each request, since a token may have been renewed. */
  headers(): Promise<Record<string, string>>;
  /** Hears that the API refused those headers. */
  onRefused?(): void;
}

export interface Relay {
  /** The program's base URL. */
  url: string;
  /** The program's key. It opens only this relay, and only until that is closed. */
  placeholder: string;
  /** Of the last call to the model, if that failed. */
  setback(): Setback | null;
  close(): Promise<void>;
}

/** No login could be had. The runner pauses, as it does when the API refuses one. */
export class LoginError extends Error {}

const KEY_HEADERS = ["authorization", "x-api-key"];
const CONNECTION_HEADERS = ["connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"];
/** Without `accept-encoding` an error arrives as text, in which a quoted key can be found. */
const NOT_SENT = [...CONNECTION_HEADERS, ...KEY_HEADERS, "host", "expect", "proxy-authorization", "accept-encoding"];
const NOT_RETURNED = [...CONNECTION_HEADERS, ...KEY_HEADERS, "content-length", "set-cookie"];
const SHORTEST_KEY = 8;

type Surroundings = Pick<Execution, "place" | "env" | "log" | "addSecret">;

/** Throws a LoginError at once if there is no login, which the program would otherwise retry for minutes. */
export async function openRelay(api: ModelApi, { place, env, log, addSecret }: Surroundings): Promise<Relay> {
  await api.headers();
  const placeholder = `swarmdex-placeholder-${randomBytes(24).toString("hex")}`;
  const dispatcher = upstreamDispatcher(env);
  let setback: Setback | null = null;
  const noteCall = ({ method }: IncomingMessage, latest: Setback | null): void => {
    // A list of models may fail, or not, whatever becomes of the calls.
    if (method === "POST") setback = latest;
  };

  async function relay(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const presented = KEY_HEADERS.map((name) => withoutScheme(String(request.headers[name])));
    if (!presented.includes(placeholder)) return refuse(response, 401, "This request lacks the attempt's placeholder");
    // On this status, Codex goes on over plain HTTP.
    if (request.headers.upgrade) return refuse(response, 426, "The runner relays no WebSocket");
    const asked = new URL(request.url ?? "/", "http://relay");
    const action = `${request.method} ${asked.pathname}`;
    if (!api.requests.test(action)) {
      log(`Not relayed to the model's API: ${action}\n`);
      return refuse(response, 404, `The runner does not relay ${action}`);
    }

    const login = lowerCased(await api.headers());
    const keys = Object.values(login).map(withoutScheme);
    // Only these can be renewed. The other headers were named at start-up, and may be as ordinary as a team's name.
    for (const name of KEY_HEADERS) if (login[name]) addSecret?.(withoutScheme(login[name]));
    const target = targetOf(api.url, asked);
    const hungUp = new AbortController();
    response.on("close", () => hungUp.abort());
    const answer = await dispatcher.request({
      origin: target.origin,
      path: target.pathname + target.search,
      method: request.method ?? "GET",
      headers: { ...without(request.headers, NOT_SENT), ...login },
      body: request.method === "GET" ? null : request,
      signal: hungUp.signal,
    });
    if (answer.statusCode === 401) api.onRefused?.();
    await passBack(answer, response, keys, (latest) => noteCall(request, latest));
  }

  const url = await place.serve((request, response) => {
    relay(request, response).catch((error: unknown) => {
      noteCall(request, setbackOfError(error));
      if (response.headersSent) response.destroy();
      else if (error instanceof LoginError) refuse(response, 401, error.message);
      else refuse(response, 502, `The runner could not reach ${new URL(api.url).host}: ${messageOf(error)}`);
    });
  });
  return { url, placeholder, setback: () => setback, close: () => dispatcher.destroy() };
}

/** Only the path and the query come from the program, so no request can name another host. */
function targetOf(base: string, asked: URL): URL {
  const target = new URL(base);
  target.pathname = target.pathname.replace(/\/+$/, "") + asked.pathname;
  target.search = [target.search.slice(1), asked.search.slice(1)].filter(Boolean).join("&");
  return target;
}

async function passBack(
  answer: Dispatcher.ResponseData,
  response: ServerResponse,
  keys: string[],
  note: (setback: Setback | null) => void,
): Promise<void> {
  const { statusCode, body } = answer;
  const headers = without(answer.headers, NOT_RETURNED);
  if (statusCode < 300) {
    note(null);
    response.writeHead(statusCode, headers).flushHeaders();
    return pipeline(body, response);
  }
  const text = await body.text();
  if (statusCode < 400) {
    note(MISCONFIGURED);
    return refuse(response, 400, "The model's address redirects, and the login is sent to no other. Set the final URL");
  }
  note(setbackOfAnswer(statusCode, headers, text));
  // An API may quote the key that it refuses.
  const quotable = keys.filter((key) => key.length >= SHORTEST_KEY);
  response.writeHead(statusCode, headers).end(quotable.reduce((rest, key) => rest.replaceAll(key, "***"), text));
}

/** In the shape that both programs read a message from. */
function refuse(response: ServerResponse, status: number, message: string): void {
  const body = { type: "error", error: { type: "api_error", message } };
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function withoutScheme(value: string): string {
  return value.replace(/^(?:Bearer|Basic) /i, "");
}

function without(headers: IncomingHttpHeaders, names: readonly string[]): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)));
}

function lowerCased(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}
