import type { Octokit } from "@octokit/core";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Settings } from "../../../schema/settings.ts";
import type { Env } from "../../env.ts";
import { readSettings } from "../../settings.ts";
import { ForgeError } from "../error.ts";
import type { RepositoryAddress } from "../forge.ts";
import { exhaustedUntil, toForgeError } from "./failure.ts";
import { toPkcs8 } from "./private-key.ts";

const TIMEOUT_MS = 20_000;
const API_VERSION = "2022-11-28";
const PAGE_SIZE = 100;
/** An App looks for its installation, and asks for a token. */
const MOST_REQUESTS_TO_SIGN_IN = 2;

type Parameters = Record<string, unknown>;

/** Each holds its installation's token, which is good for an hour. */
const sessions = new WeakMap<Settings, LRUCache<string, Octokit>>();

function timedFetch(url: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set("x-github-api-version", API_VERSION);
  return fetch(url, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
}

export function ownerAndRepo({ repository }: { repository: string }): { owner: string; repo: string } {
  const [owner = "", repo = ""] = repository.split("/");
  return { owner, repo };
}

async function signIn(settings: Settings, place: RepositoryAddress): Promise<Octokit> {
  const { SWARMDEX_GITHUB_TOKEN: token, SWARMDEX_GITHUB_APP_ID: appId, SWARMDEX_GITHUB_PRIVATE_KEY: pem } = settings;
  const { Octokit } = await import("@octokit/core");
  const baseUrl = settings.SWARMDEX_GITHUB_API_URL.replace(/\/+$/, "");
  const options = { baseUrl, userAgent: "swarmdex", request: { fetch: timedFetch } };
  if (!appId || !pem) {
    if (token) return new Octokit({ ...options, auth: token });
    throw new ForgeError("Set SWARMDEX_GITHUB_TOKEN, or both SWARMDEX_GITHUB_APP_ID and SWARMDEX_GITHUB_PRIVATE_KEY");
  }
  const { createAppAuth: authStrategy } = await import("@octokit/auth-app");
  const app = { appId: Number(appId) || appId, privateKey: await toPkcs8(pem) };
  const installationId =
    place.installation ?? (await findInstallation(new Octokit({ ...options, authStrategy, auth: app }), place));
  return new Octokit({ ...options, authStrategy, auth: { ...app, installationId } });
}

async function findInstallation(app: Octokit, place: RepositoryAddress): Promise<number> {
  try {
    const { data } = await app.request("GET /repos/{owner}/{repo}/installation", ownerAndRepo(place));
    return z.object({ id: z.int() }).parse(data).id;
  } catch (error) {
    if (toForgeError(error).status !== 404) throw error;
    throw new ForgeError(`The GitHub App is not installed on ${place.repository}`);
  }
}

/** One repository's API. Routes get `{owner}` and `{repo}` filled in, and only `ForgeError` is thrown. */
export class GithubClient {
  /** Set once an answer says that the primary rate limit is used up. */
  exhaustedUntil: number | null = null;
  /** Signing in counts too. */
  requests = 0;
  readonly owner: string;

  constructor(
    private readonly env: Env,
    private readonly place: RepositoryAddress,
  ) {
    this.owner = ownerAndRepo(place).owner;
  }

  call<Value>(route: string, parameters: Parameters, schema: z.ZodType<Value>): Promise<Value> {
    return this.#ask(schema, async (octokit) => {
      const repository = route.includes("{owner}") ? ownerAndRepo(this.place) : {};
      const { data, headers } = await octokit.request(route, { ...repository, ...parameters });
      this.exhaustedUntil = exhaustedUntil(headers);
      return data;
    });
  }

  /** GraphQL, given `$owner` and `$repo`. */
  query<Value>(query: string, variables: Parameters, schema: z.ZodType<Value>): Promise<Value> {
    return this.#ask(schema, (octokit) => octokit.graphql(query, { ...ownerAndRepo(this.place), ...variables }));
  }

  async #ask<Value>(schema: z.ZodType<Value>, send: (octokit: Octokit) => Promise<unknown>): Promise<Value> {
    if (this.exhaustedUntil !== null) throw new ForgeError("GitHub's rate limit is used up", true, this.exhaustedUntil);
    const settings = readSettings(this.env);
    const known = sessions.get(settings) ?? new LRUCache<string, Octokit>({ max: 100 });
    sessions.set(settings, known);
    const key = `${this.place.repository} ${this.place.installation}`;
    this.requests += settings.SWARMDEX_GITHUB_APP_ID && !known.has(key) ? 1 + MOST_REQUESTS_TO_SIGN_IN : 1;
    try {
      const octokit = known.get(key) ?? (await signIn(settings, this.place));
      known.set(key, octokit);
      return await schema.parseAsync(await send(octokit));
    } catch (cause) {
      const error = toForgeError(cause);
      // A permission that is granted afterwards comes only with a new token.
      if (!error.retryable) known.delete(key);
      throw error;
    }
  }

  async *list<Item>(
    route: string,
    parameters: Parameters,
    item: z.ZodType<Item>,
    maxPages: number,
  ): AsyncGenerator<Item> {
    for (let page = 1; page <= maxPages; page++) {
      const items = await this.call(route, { ...parameters, per_page: PAGE_SIZE, page }, z.array(item));
      yield* items;
      if (items.length < PAGE_SIZE) return;
    }
  }
}
