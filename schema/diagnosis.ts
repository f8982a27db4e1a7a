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

export const repositoryNameSchema = z.string().regex(/^[\w-]+\/(?!\.\.?$)[\w.-]+$/, "Expected owner/name");

export const forgeCheckSchema = z.object({
  credentials: z.boolean().describe("Whether the Worker has a token or an App's settings."),
  webhook_secret: z.boolean(),
  problem: z.string().nullable().describe("Why the pull requests or permissions of `repository` could not be read."),
});
