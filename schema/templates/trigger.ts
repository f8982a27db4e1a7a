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
  event: oneOrMore(nameSchema).describe(
    "GitHub's name for the event, such as `issues`, `issue_comment`, `pull_request` or `push`.",
  ),
  action: oneOrMore(nameSchema)
    .optional()
    .describe("By default any. With comments, reviews or `command`, an edit counts only if you list `edited`."),
  label: oneOrMore(nameSchema)
    .optional()
    .describe("The label that was added or removed. For other actions, any label of the issue or pull request."),
  branch: oneOrMore(nameSchema)
    .optional()
    .describe("The pushed branch, the base of a pull request, or else the default branch. `!main` leaves one out."),
  repository: oneOrMore(z.string().regex(/^[\w.*-]+\/[\w.*-]+$/, "Expected owner/name"))
    .optional()
    .describe("`owner/name` or `owner/*`."),
  command: z
    .string()
    .regex(/^[^\s`>](?:[^\n\r]{0,62}\S)?$/, "Expected a short command, such as /fix")
    .optional()
    .describe("A line of the text must begin with this word, such as `/fix`."),
  match: matchSchema.optional(),
  allow: oneOrMore(allowedSchema)
    .default([WRITERS])
    .describe("Who may start it: `write`, `@login`, `owner`, `member`, `collaborator`, `contributor` or `anyone`."),
});
export type ForgeFilter = z.output<typeof forgeFilterSchema>;

const DEFAULT_WEBHOOK_SECRET = "SWARMDEX_WEBHOOK_SECRET";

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
    secret: secretNameSchema
      .default(DEFAULT_WEBHOOK_SECRET)
      .describe("The name of the setting that holds the hook's secret."),
    signature: signatureKindSchema.default("standard").describe("Standard Webhooks, or an HMAC of the body alone."),
    header: z
      .string()
      .regex(/^[\w-]{1,128}$/, "Expected the name of a header, such as X-Signature")
      .optional()
      .describe("The header that has an `hmac-sha256` signature."),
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
  github: oneOrMore(forgeFilterSchema).optional().describe("The events on GitHub that start it."),
  gitea: oneOrMore(forgeFilterSchema).optional().describe("The events on Gitea that start it."),
  // A bare `webhook:` is null in YAML.
  webhook: z
    .preprocess((given) => given ?? {}, webhookFilterSchema)
    .register(shorthands, { also: "null" })
    .optional()
    .describe("Starts it on a signed request to `/hooks/NAME`."),
  schedule: oneOrMore(scheduleSchema)
    .optional()
    .describe("Starts it at set times: five cron fields, or `{cron, timezone}`."),
});
export type Triggers = z.output<typeof triggersSchema>;
