// The `on:` block of a template.
import { z } from "zod";
import { settingsSchema } from "../settings.ts";
import { shorthands } from "../shorthand.ts";
import { matchSchema, oneOrMore } from "./match.ts";
import { scheduleSchema } from "./schedule.ts";

const nameSchema = z.string().min(1).max(256);

/** In `allow`, whoever the forge says may write to the repository. */
export const WRITERS = "write";

const allowedSchema = z
  .string()
  .toLowerCase()
  .regex(
    /^(?:write|owner|member|collaborator|contributor|anyone|@[\w.-]{1,40}(?:\[bot\])?)$/,
    'Expected write, owner, member, collaborator, contributor, anyone, "@login" or "@name[bot]"',
  );

const forgeFilterSchema = z.strictObject({
  // filter-faults.ts judges the names, so that a stored template opens whatever it says.
  event: oneOrMore(nameSchema),
  action: oneOrMore(nameSchema).optional(),
  label: oneOrMore(nameSchema).optional(),
  branch: oneOrMore(nameSchema).optional(),
  repository: oneOrMore(z.string().regex(/^[\w.*-]+\/[\w.*-]+$/, "Expected owner/name")).optional(),
  command: z
    .string()
    .regex(/^[^\s`>](?:[^\n\r]{0,62}\S)?$/, "Expected a short command, such as /fix")
    .optional(),
  match: matchSchema.optional(),
  allow: oneOrMore(allowedSchema).default([WRITERS]),
});
export type ForgeFilter = z.output<typeof forgeFilterSchema>;

export const DEFAULT_WEBHOOK_SECRET = "SWARMDEX_WEBHOOK_SECRET";

/** Whoever can deploy a template chooses this name, and must not be able to borrow a secret that has another use. */
export const secretNameSchema = z
  .string()
  .regex(/^SWARMDEX_[A-Z\d_]{0,64}SECRET[A-Z\d_]{0,64}$/, {
    error: "Expected the name of a setting, not its value, such as SWARMDEX_WEBHOOK_SECRET_ALERTS",
    abort: true,
  })
  .refine(
    (name) => name === DEFAULT_WEBHOOK_SECRET || !(name in settingsSchema.shape || name.startsWith("SWARMDEX_GITHUB_")),
    "That setting has another use. Name one of the template's own, such as SWARMDEX_WEBHOOK_SECRET_ALERTS",
  );

const signatureKindSchema = z.enum(["standard", "hmac-sha256"]);
export type SignatureKind = z.output<typeof signatureKindSchema>;

const webhookFilterSchema = z
  .strictObject({
    secret: secretNameSchema.default(DEFAULT_WEBHOOK_SECRET),
    signature: signatureKindSchema.default("standard").describe("Standard Webhooks, or an HMAC of the body alone."),
    header: z
      .string()
      .regex(/^[\w-]{1,128}$/, "Expected the name of a header, such as X-Signature")
      .optional()
      .describe("Where an hmac-sha256 signature is."),
    match: matchSchema.optional(),
  })
  .refine(({ signature, header }) => signature !== "hmac-sha256" || header !== undefined, {
    path: ["header"],
    error: "`signature: hmac-sha256` needs the name of the header that has it, such as X-Signature",
  })
  .refine(({ signature, header }) => signature === "hmac-sha256" || header === undefined, {
    path: ["header"],
    error:
      "Standard Webhooks has headers of its own. For a sender that signs the body alone, add `signature: hmac-sha256`",
  });
export type WebhookFilter = z.output<typeof webhookFilterSchema>;

export const triggersSchema = z.strictObject({
  github: oneOrMore(forgeFilterSchema).optional(),
  gitea: oneOrMore(forgeFilterSchema).optional(),
  // A bare `webhook:` is null in YAML.
  webhook: z
    .preprocess((given) => given ?? {}, webhookFilterSchema)
    .register(shorthands, { also: "null" })
    .optional(),
  schedule: oneOrMore(scheduleSchema).optional(),
});
export type Triggers = z.output<typeof triggersSchema>;
