// The routes that connect a layer to a folder on a forge, show that source, and disconnect it.

import { createRoute, z } from "@hono/zod-openapi";
import type { Context, MiddlewareHandler } from "hono";
import { etag } from "hono/etag";
import { hasScope } from "../../schema/access.ts";
import { layerSchema } from "../../schema/catalog/catalog.ts";
import {
  type ConnectedSource,
  connectedSourceSchema,
  type LayerSource,
  sourceListSchema,
  sourceRequestSchema,
} from "../../schema/catalog/layer-source.ts";
import { requireLayer, requireScope } from "../auth/caller.ts";
import { newCallId } from "../durable/receipts.ts";
import { logEvent } from "../event-log.ts";
import { forgeNamed } from "../forge/registry.ts";
import { acceptJson } from "../http/body.ts";
import { HttpProblem } from "../http/problem.ts";
import { type AppEnv, createRouter, jsonAnswer, jsonBody, PROBLEMS } from "../http/routing.ts";
import { publicOrigin, readSettings } from "../settings.ts";
import { sources } from "../source/access.ts";
import { resolveSource } from "./resolve-source.ts";

const REQUEST_BYTES = 16 * 1024;
const params = z.object({ layer: layerSchema });

/** With `deploy` alone, a CI job's token could copy any repository that the server can read into its layer. */
const requireAdmin: MiddlewareHandler<AppEnv> = (c, next) => {
  if (!hasScope(c.var.caller, "admin")) {
    const why = "a source is read with the server's own credentials for the forge";
    throw new HttpProblem(403, "forbidden", `Changing a layer's source takes the "admin" scope, since ${why}`);
  }
  return next();
};

function noSource(layer: string): HttpProblem {
  return new HttpProblem(404, "no_source", `${layer} has no source. \`swarmdex connect\` gives it one`);
}

function withWebhook(c: Context<AppEnv>, source: LayerSource): ConnectedSource {
  const { secretSetting } = forgeNamed(source.forge).webhook;
  const webhook = {
    url: `${publicOrigin(c.env, c.req.url)}/hooks/${source.forge}`,
    secret_setting: secretSetting,
    has_secret: Boolean(readSettings(c.env)[secretSetting]),
  };
  return { ...source, webhook };
}

export const sourceRoutes = createRouter();

sourceRoutes.openapi(
  createRoute({
    method: "put",
    path: "/v1/layers/{layer}/source",
    summary: "Deploy a layer from a folder on a forge, now and on each push. Needs the admin scope",
    middleware: [requireScope("deploy"), requireAdmin, acceptJson(REQUEST_BYTES)],
    request: { params, body: jsonBody(sourceRequestSchema) },
    responses: { 200: jsonAnswer(connectedSourceSchema, "The source, whose first deploy has begun"), ...PROBLEMS },
  }),
  async (c) => {
    const { layer } = c.req.valid("param");
    const { caller } = c.var;
    requireLayer(caller, layer);
    const { replace, ...request } = c.req.valid("json");
    const binding = await resolveSource(c.env, request);
    const page = `${publicOrigin(c.env, c.req.url)}/#/layers?${new URLSearchParams({ layer })}`;
    const source = await sources(c.env).set(layer, binding, { by: caller.name, replace, page }, newCallId());
    logEvent(c.env, "layer_connected", { layer, by: caller.id });
    return c.json(withWebhook(c, source), 200);
  },
);

sourceRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/layers/{layer}/source",
    summary: "See a layer's source, and the report of its last deploy",
    middleware: [requireScope("read"), etag()],
    request: { params },
    responses: { 200: jsonAnswer(connectedSourceSchema, "The source"), ...PROBLEMS },
  }),
  async (c) => {
    const { layer } = c.req.valid("param");
    const source = await sources(c.env).read(layer);
    if (!source) throw noSource(layer);
    return c.json(withWebhook(c, source), 200);
  },
);

sourceRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/layers/{layer}/source",
    summary: "Stop deploying a layer on each push. What it holds stays. Needs the admin scope",
    middleware: [requireScope("deploy"), requireAdmin],
    request: { params },
    responses: { 204: { description: "The layer has no source now" }, ...PROBLEMS },
  }),
  async (c) => {
    const { layer } = c.req.valid("param");
    requireLayer(c.var.caller, layer);
    if (!(await sources(c.env).remove(layer, newCallId()))) throw noSource(layer);
    logEvent(c.env, "layer_disconnected", { layer, by: c.var.caller.id });
    return c.body(null, 204);
  },
);

sourceRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/sources",
    summary: "List the layers' sources",
    middleware: [requireScope("read"), etag()],
    responses: { 200: jsonAnswer(sourceListSchema, "Each with its last deploy"), ...PROBLEMS },
  }),
  async (c) => c.json({ sources: await sources(c.env).list() }, 200),
);
