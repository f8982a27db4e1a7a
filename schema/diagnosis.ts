// What the server tells `swarmdex doctor`.
import { z } from "zod";
import { tokenSchema } from "./access.ts";

export const identitySchema = tokenSchema.pick({
  id: true,
  name: true,
  scopes: true,
  pools: true,
  layers: true,
  expires_at: true,
});
export type Identity = z.infer<typeof identitySchema>;

export const readinessSchema = z.object({ status: z.literal("ready") });

export const forgeCheckSchema = z.object({
  credentials: z.boolean().describe("Whether the Worker has a token or an App's settings."),
  credentials_wanted: z.string().describe("What kind it takes, in words."),
  webhook_secret: z.boolean(),
  secret_setting: z.string().describe("The name of the setting that holds the webhook's secret."),
  repository: z.string().nullable().describe("The one that was named, or that `url` is on this forge."),
  problem: z.string().nullable().describe("Why the pull requests or permissions of `repository` could not be read."),
});
export type ForgeCheck = z.infer<typeof forgeCheckSchema>;

/** Whom `swarmdex dashboard` takes its caller for, when it serves local runs. No server's token has this id. */
export const LOCAL_IDENTITY: Identity = {
  id: "local",
  name: "local runs",
  scopes: ["read", "submit"],
  pools: null,
  layers: [],
  expires_at: null,
};
