// What may be read of the catalog without a token, and how it may be cached.
import type { Context, MiddlewareHandler, Next } from "hono";
import { cors } from "hono/cors";
import { etag, RETAINED_304_HEADERS } from "hono/etag";
import { VERSION_HEADER } from "../../schema/catalog/catalog.ts";
import { requireCatalogReader } from "../auth/catalog-reader.ts";
import { spendRequest } from "../auth/rate-limit.ts";
import type { Env } from "../env.ts";
import type { AppEnv } from "../http/routing.ts";
import { readSettings } from "../settings.ts";
import { readManifest } from "./manifest.ts";
import { manifestsInGrace } from "./past.ts";
import { pointersFor } from "./read.ts";
import { viewOf } from "./view.ts";

export const DISCOVERY_PATH = "/.well-known/agent-skills/index.json";
export const PUBLIC_PATHS = [DISCOVERY_PATH, "/v1/agents/*", "/v1/skills/*", "/v1/texts/:hash{[0-9a-f]{64}}"];

/** Of the versions that were just replaced, how many a public link is looked for in. */
const REPLACED_MANIFESTS = 5;

const anyOrigin = cors({
  allowMethods: ["GET", "HEAD"],
  allowHeaders: ["authorization", "if-none-match"],
  exposeHeaders: ["etag", VERSION_HEADER],
  maxAge: 86_400,
});

export const publicCors: MiddlewareHandler<AppEnv> = (c, next) =>
  readSettings(c.env).SWARMDEX_PUBLIC_INDEX ? anyOrigin(c, next) : next();

/** A token that is sent is checked. A user's layer always takes one, and so does a header, which may hold keys. */
export function isAnonymous(c: Context<AppEnv>): boolean {
  if (!readSettings(c.env).SWARMDEX_PUBLIC_INDEX || c.req.header("authorization") !== undefined) return false;
  return ["user", "include"].every((name) => c.req.query(name) === undefined);
}

const admitReader: MiddlewareHandler<AppEnv> = (c, next) => {
  const anonymous = isAnonymous(c);
  if (!anonymous) return requireCatalogReader(c, next);
  const address = c.req.header("cf-connecting-ip");
  spendRequest(`address ${address}`, readSettings(c.env).SWARMDEX_REQUESTS_PER_SECOND, Date.now());
  return next();
};

export function cacheControlFor(c: Context<AppEnv>): string {
  return isAnonymous(c) ? "public, max-age=60" : "private, no-cache";
}

const cacheHeaders: MiddlewareHandler<AppEnv> = async (c, next) => {
  await next();
  if (!c.res.ok) return;
  c.res.headers.append("vary", "authorization");
  if (!c.res.headers.has("cache-control")) c.res.headers.set("cache-control", cacheControlFor(c));
};

const withEtag = etag({
  retainedHeaders: [
    ...RETAINED_304_HEADERS,
    VERSION_HEADER,
    "access-control-allow-origin",
    "access-control-expose-headers",
  ],
});

export const READ_MIDDLEWARE = [admitReader, withEtag, cacheHeaders];

/**
 * The index is read far more than the rest, and each layer of middleware is a measurable part of a warm read. So it has
 * one, and its answer comes with its ETag and cache headers.
 */
export const indexMiddleware: MiddlewareHandler<AppEnv> = (c, next) => {
  const answer = (c.req.header("if-none-match") ? () => withEtag(c, next) : next) as Next;
  const admit = (() => admitReader(c, answer)) as Next;
  return publicCors(c, admit);
};

/** All layers share one store of texts, and a hash is no secret: anyone can hash a guess. */
export async function isPublicText(env: Env, project: string | undefined, hash: string): Promise<boolean> {
  const pointers = await pointersFor(env, { project, anonymous: true });
  const { agents, skills } = await viewOf(env, pointers);
  if ([...agents.values(), ...skills.values()].some(({ entry }) => entry.body === hash)) return true;
  for (const manifest of (await manifestsInGrace(env, pointers)).slice(0, REPLACED_MANIFESTS)) {
    const { entries } = await readManifest(env, manifest);
    if (entries.some(({ kind, body }) => kind !== "template" && body === hash)) return true;
  }
  return false;
}
