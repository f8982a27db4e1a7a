import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import {
  grantsLayer,
  hasScope,
  newTokenSchema,
  revokedTokenSchema,
  type TokenRequest,
  tokenListSchema,
  tokenRequestSchema,
} from "../../schema/access.ts";
import { identitySchema } from "../../schema/diagnosis.ts";
import { listSome } from "../../schema/text.ts";
import { type Caller, identify, requireScope } from "../auth/caller.ts";
import { forgetCatalogReader } from "../auth/catalog-reader.ts";
import { storeCatalogUses } from "../auth/last-use.ts";
import { createToken, expiryOf, findToken, layersFor, listLiveTokens, markRevoked } from "../auth/token-store.ts";
import { logEvent } from "../event-log.ts";
import { acceptJson } from "../http/body.ts";
import { HttpProblem } from "../http/problem.ts";
import { createRouter, jsonAnswer, jsonBody, PROBLEMS } from "../http/routing.ts";
import { changeHeads } from "../mirror/current.ts";
import { removeRunnersOf } from "../pool/runner-auth.ts";

const REQUEST_BYTES = 16 * 1024;

/** Only admins manage tokens, and they hold every scope. So only its pools, layers and expiry can make a token wider than they are. */
function covers({ pools: own }: Caller, pools: string[] | null): boolean {
  return own === null || (pools?.every((pool) => own.includes(pool)) ?? false);
}

function requireCover(caller: Caller, pools: string[] | null): void {
  if (covers(caller, pools)) return;
  const detail = `This token manages only tokens whose \`pools\` are among its own: ${listSome(caller.pools ?? [])}`;
  throw new HttpProblem(403, "forbidden", detail);
}

function requireFittingLayers({ layers: own }: Caller, request: TokenRequest): void {
  if (!hasScope(request, "deploy")) return;
  if ((layersFor(request) ?? ["*"]).every((layer) => grantsLayer(own, layer))) return;
  const detail = `This token creates only tokens whose \`layers\` are among its own: ${listSome(own ?? [])}`;
  throw new HttpProblem(403, "forbidden", detail);
}

function requireFittingExpiry(caller: Caller, request: TokenRequest): void {
  if (expiryOf(request) <= Date.now()) {
    throw new HttpProblem(422, "invalid_request", `expires_at: ${request.expires_at} has already passed`);
  }
  if (expiryOf(request) > expiryOf(caller)) {
    const detail = `This token expires at ${caller.expires_at}, and creates only tokens that expire by then`;
    throw new HttpProblem(403, "forbidden", detail);
  }
}

export const tokenRoutes = createRouter();

tokenRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/whoami",
    summary: "Read the name, scopes, pools, layers and expiry of the token in use. Needs no scope",
    responses: { 200: jsonAnswer(identitySchema, "The token"), ...PROBLEMS },
  }),
  async (c) => c.json(identitySchema.parse(await identify(c)), 200),
);

tokenRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/tokens",
    summary: "Create a token",
    // Checked again after the body, which a token could otherwise hold back until it has been revoked.
    middleware: [requireScope("admin"), acceptJson(REQUEST_BYTES), requireScope("admin")],
    request: { body: jsonBody(tokenRequestSchema) },
    responses: { 201: jsonAnswer(newTokenSchema, "The token, which cannot be read again"), ...PROBLEMS },
  }),
  async (c) => {
    const request = c.req.valid("json");
    requireCover(c.var.caller, request.pools ?? null);
    requireFittingLayers(c.var.caller, request);
    requireFittingExpiry(c.var.caller, request);
    c.header("cache-control", "no-store");
    const created = await changeHeads(c.env, () => createToken(c.env.DB, request, c.var.caller.name));
    logEvent(c.env, "token_created", { token_id: created.id, scopes: created.scopes, by: c.var.caller.id });
    return c.json(created, 201);
  },
);

tokenRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/tokens",
    summary: "List the tokens in force that this one may revoke",
    middleware: [requireScope("admin")],
    responses: { 200: jsonAnswer(tokenListSchema, "Newest first"), ...PROBLEMS },
  }),
  async (c) => {
    await storeCatalogUses(c.env);
    const tokens = await listLiveTokens(c.env.DB);
    return c.json({ tokens: tokens.filter(({ pools }) => covers(c.var.caller, pools)) }, 200);
  },
);

tokenRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/tokens/{id}",
    summary: "Revoke a token and remove the runners that it registered. Safe to repeat",
    middleware: [requireScope("admin")],
    request: { params: z.object({ id: z.string().max(128) }) },
    responses: { 200: jsonAnswer(revokedTokenSchema, "The revoked token"), ...PROBLEMS },
  }),
  async (c) => {
    const token = await findToken(c.env.DB, c.req.valid("param").id);
    // The id is not repeated: people paste the token itself by mistake.
    if (!token) throw new HttpProblem(404, "unknown_token", "No token has that id. The list of tokens shows the ids");
    requireCover(c.var.caller, token.pools);
    const revoked = await changeHeads(c.env, () => markRevoked(c.env.DB, token));
    forgetCatalogReader(token.id);
    if (!token.revoked_at) logEvent(c.env, "token_revoked", { token_id: token.id, by: c.var.caller.id });
    return c.json({ ...revoked, removed_runners: await removeRunnersOf(c.env, token) }, 200);
  },
);
