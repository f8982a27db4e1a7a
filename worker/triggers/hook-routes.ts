// Receives the forges' webhooks, which carry a signature in place of a token.

import { createRoute } from "@hono/zod-openapi";
import { FORGE_TITLES } from "../../schema/forges.ts";
import { FORGES } from "../forge/registry.ts";
import { createRouter } from "../http/routing.ts";
import { readForgeHook } from "./forge-hook.ts";
import { deliver, HOOK_RESPONSES, hookQuerySchema } from "./intake.ts";

export const hookRoutes = createRouter();

for (const forge of FORGES) {
  hookRoutes.openapi(
    createRoute({
      method: "post",
      path: `/hooks/${forge.name}`,
      summary: `Take a ${FORGE_TITLES[forge.name]} webhook, as JSON or as a form`,
      security: [],
      request: { query: hookQuerySchema },
      responses: HOOK_RESPONSES,
    }),
    async (c) => {
      const { text, ...envelope } = await readForgeHook(c.env, forge, c.req.raw);
      return c.json(await deliver(c.env, { ...envelope, ...c.req.valid("query") }, text), 202);
    },
  );
}
