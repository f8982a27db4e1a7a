// Stores tokens in D1, as hashes.
import { and, desc, eq, gt, isNull, or, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { hasScope, type NewToken, type Token, type TokenRequest } from "../../schema/access.ts";
import { sha256Hex } from "../../schema/hash.ts";
import { refuseNewerFormat } from "../../schema/stored-format.ts";
import { tokens } from "../../schema/tables/tokens.ts";
import { GroupedReads } from "../durable/grouped-reads.ts";
import { HttpProblem } from "../http/problem.ts";
import { logError } from "../log.ts";

const PLAIN_FORMAT = 1;
/** A Worker that knows nothing of expiry refuses such a token, and goes on accepting the plain ones. */
const EXPIRING_FORMAT = 2;
/** Likewise one that knows nothing of layers, which would let the token deploy them all. */
const LAYERED_FORMAT = 3;
export const NEWEST_TOKEN_FORMAT = LAYERED_FORMAT;
export const TOKEN_SHAPE = /^sdx_[\da-f]{64}$/;

const randomHex = (bytes: number): string => crypto.getRandomValues(new Uint8Array(bytes)).toHex();

/** An outage must not read as a bad token: clients give up on a 401, and try again after a 503. */
export async function orUnavailable<Value>(query: PromiseLike<Value>): Promise<Value> {
  try {
    return await query;
  } catch (error) {
    // Drizzle's own message holds the query's parameters.
    logError("tokens_unavailable", error instanceof Error ? (error.cause ?? error) : error);
    const detail = "The database of tokens is not answering. Try again shortly";
    throw new HttpProblem(503, "tokens_unavailable", detail, { "retry-after": "1" });
  }
}

const showTime = (time: number | null): string | null => (time === null ? null : new Date(time).toISOString());

function render({ sha256, format, ...row }: typeof tokens.$inferSelect): Token {
  return {
    ...row,
    layers: row.layers ?? (hasScope(row, "deploy") ? null : []),
    created_at: new Date(row.created_at).toISOString(),
    revoked_at: showTime(row.revoked_at),
    expires_at: showTime(row.expires_at),
    last_used_at: showTime(row.last_used_at),
  };
}

/** What a new token may deploy. `null` if there is nothing to limit. */
export function layersFor({ layers, scopes }: TokenRequest): string[] | null {
  if (layers) return layers.includes("*") ? null : [...new Set(layers)];
  return hasScope({ scopes }, "deploy") ? ["project:default"] : null;
}

function formatFor(request: TokenRequest): number {
  if (layersFor(request)) return LAYERED_FORMAT;
  return request.expires_at ? EXPIRING_FORMAT : PLAIN_FORMAT;
}

export async function createToken(db: D1Database, request: TokenRequest, by: string): Promise<NewToken> {
  const token = `sdx_${randomHex(32)}`;
  const row = {
    id: randomHex(8),
    sha256: await sha256Hex(token),
    name: request.name,
    scopes: [...new Set(request.scopes)],
    pools: request.pools ? [...new Set(request.pools)] : null,
    layers: layersFor(request),
    created_by: by,
    created_at: Date.now(),
    revoked_at: null,
    expires_at: request.expires_at ? Date.parse(request.expires_at) : null,
    last_used_at: null,
    format: formatFor(request),
  };
  await orUnavailable(drizzle(db).insert(tokens).values(row));
  return { ...render(row), token };
}

const lookUps = new GroupedReads<Token | undefined>();

/** Never cached, so that a revocation holds at once, everywhere. */
export function findUnrevokedToken(db: D1Database, sha256: string): Promise<Token | undefined> {
  return lookUps.read(sha256, async () => {
    const isUnrevoked = and(eq(tokens.sha256, sha256), isNull(tokens.revoked_at));
    const [row] = await orUnavailable(drizzle(db).select().from(tokens).where(isUnrevoked));
    if (row) refuseNewerFormat(`The token ${row.id}`, row.format, NEWEST_TOKEN_FORMAT);
    return row && render(row);
  });
}

/** In ms since the epoch. Infinite if it never expires. */
export function expiryOf({ expires_at }: Pick<TokenRequest, "expires_at">): number {
  return expires_at ? Date.parse(expires_at) : Number.POSITIVE_INFINITY;
}

export async function findLiveToken(db: D1Database, sha256: string): Promise<Token | undefined> {
  const token = await findUnrevokedToken(db, sha256);
  return token && expiryOf(token) > Date.now() ? token : undefined;
}

export async function markUsed(db: D1Database, id: string, now: number): Promise<void> {
  await drizzle(db).update(tokens).set({ last_used_at: now }).where(eq(tokens.id, id));
}

export async function findToken(db: D1Database, id: string): Promise<Token | undefined> {
  return (await orUnavailable(drizzle(db).select().from(tokens).where(eq(tokens.id, id)))).map(render)[0];
}

export async function listLiveTokens(db: D1Database): Promise<Token[]> {
  const isUnexpired = or(isNull(tokens.expires_at), gt(tokens.expires_at, Date.now()));
  const query = drizzle(db)
    .select()
    .from(tokens)
    .where(and(isNull(tokens.revoked_at), isUnexpired));
  return (await orUnavailable(query.orderBy(desc(tokens.created_at), tokens.id))).map(render);
}

export async function markRevoked(db: D1Database, token: Token): Promise<Token> {
  const now = new Date();
  const change = { revoked_at: sql`coalesce(${tokens.revoked_at}, ${now.getTime()})` };
  await orUnavailable(drizzle(db).update(tokens).set(change).where(eq(tokens.id, token.id)));
  return { ...token, revoked_at: token.revoked_at ?? now.toISOString() };
}
