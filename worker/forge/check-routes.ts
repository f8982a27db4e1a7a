// The routes that tell `swarmdex doctor` what is set up for each forge, and try the credentials on a repository.
import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { type ForgeCheck, forgeCheckSchema } from "../../schema/diagnosis.ts";
import { FORGE_TITLES, repositoryNameSchema } from "../../schema/forges.ts";
import { shownRepoUrlSchema } from "../../schema/git.ts";
import { messageOf } from "../../schema/text.ts";
import { requireScope } from "../auth/caller.ts";
import type { Env } from "../env.ts";
import { createRouter, jsonAnswer, PROBLEMS } from "../http/routing.ts";
import { readSettings } from "../settings.ts";
import type { Forge } from "./forge.ts";
import { FORGES } from "./registry.ts";

const querySchema = z.strictObject({
  repository: repositoryNameSchema.optional(),
  url: shownRepoUrlSchema.optional().describe("A git URL. Without `repository`, it is tried if it is on this forge."),
});

async function checkForge(env: Env, forge: Forge, query: z.infer<typeof querySchema>): Promise<ForgeCheck> {
  const repository = query.repository ?? (query.url ? forge.repositoryAt(env, query.url) : null);
  const credentials = forge.hasCredentials(env);
  const tryOn = async (name: string): Promise<void> =>
    forge.open(env, { repository: name, installation: null }).tryCredentials();
  const { secretSetting } = forge.webhook;
  return {
    credentials,
    credentials_wanted: forge.credentialsWanted,
    webhook_secret: Boolean(readSettings(env)[secretSetting]),
    secret_setting: secretSetting,
    repository,
    problem: credentials && repository ? await tryOn(repository).then(() => null, messageOf) : null,
  };
}

export const forgeCheckRoutes = createRouter();

for (const forge of FORGES) {
  forgeCheckRoutes.openapi(
    createRoute({
      method: "get",
      path: `/v1/${forge.name}`,
      summary: `See what is set up for ${FORGE_TITLES[forge.name]}, and try the credentials on a repository`,
      // The answer tells whether a private repository exists.
      middleware: [requireScope("admin")],
      request: { query: querySchema },
      responses: { 200: jsonAnswer(forgeCheckSchema, "What is set, and what the forge refused"), ...PROBLEMS },
    }),
    async (c) => c.json(await checkForge(c.env, forge, c.req.valid("query")), 200),
  );
}
