import { z } from "zod";
import { DEFAULT_MODELS } from "./catalog/agent.ts";
import { pricesSchema } from "./prices.ts";

const positive = z.coerce.number("Expected a number").positive();

const ORIGIN_RULE = "Expected an http or https address with no path, such as https://swarmdex.example.com";

/** The dashboard and every route start at `/`, so the server cannot live below a path. */
const originSchema = z
  .url({ protocol: /^https?$/, error: ORIGIN_RULE, abort: true })
  .transform((text) => new URL(text))
  .refine(({ href, origin }) => href === `${origin}/`, ORIGIN_RULE)
  .transform(({ origin }) => origin);

/** The Worker's settings. `serve` checks them too, so that a bad one stops it at the start. */
export const settingsSchema = z.object({
  SWARMDEX_TOKEN: z.string().optional(),
  SWARMDEX_MODEL_PRIMARY: z.string().default(DEFAULT_MODELS.primary),
  SWARMDEX_MODEL_SMALL: z.string().default(DEFAULT_MODELS.small),
  SWARMDEX_MODEL_REASONING: z.string().default(DEFAULT_MODELS.reasoning),
  SWARMDEX_MODEL_API_KEY: z.string().trim().optional(),
  SWARMDEX_MODEL_PROVIDER: z.enum(["anthropic", "openai-compatible"]).default("anthropic"),
  SWARMDEX_MODEL_BASE_URL: z.url({ protocol: /^https?$/ }).optional(),
  SWARMDEX_MODEL_PRICES: pricesSchema.optional(),
  SWARMDEX_EDGE_CAPACITY: positive.int().max(1000).default(16),
  SWARMDEX_EDGE_LOCATION: z
    .enum(["wnam", "enam", "sam", "weur", "eeur", "apac", "apac-ne", "apac-se", "oc", "afr", "me"])
    .optional(),
  SWARMDEX_LEASE_SECONDS: positive.min(1).max(3600).default(60),
  SWARMDEX_RETENTION_DAYS: positive.max(3650).default(7),
  SWARMDEX_HISTORY_DAYS: positive.max(36_500).default(90),
  SWARMDEX_LOG_KIB: positive.max(16_384).default(256),
  SWARMDEX_LOG_LEVEL: z.enum(["error", "info", "debug"]).default("info"),
  SWARMDEX_MAX_RUNNING_SWARMS: positive.int().default(1000),
  SWARMDEX_REQUESTS_PER_SECOND: positive.int().default(100),
  SWARMDEX_PUBLIC_INDEX: z.stringbool().default(false),
  SWARMDEX_GITHUB_WEBHOOK_SECRET: z.string().optional(),
  SWARMDEX_WEBHOOK_SECRET: z.string().optional(),
  SWARMDEX_GITHUB_TOKEN: z.string().trim().optional(),
  SWARMDEX_GITHUB_APP_ID: z.string().trim().optional(),
  SWARMDEX_GITHUB_PRIVATE_KEY: z.string().optional(),
  SWARMDEX_GITHUB_API_URL: z.url({ protocol: /^https?$/ }).default("https://api.github.com"),
  SWARMDEX_GITEA_URL: z
    .url({ protocol: /^https?$/, abort: true })
    .refine(
      (url) => !/[?#@]|\/api\/v1\/?$/.test(url),
      "Expected the address of Gitea's front page, such as https://git.example.com, with no login and no /api/v1",
    )
    .optional(),
  SWARMDEX_GITEA_TOKEN: z.string().trim().optional(),
  SWARMDEX_GITEA_WEBHOOK_SECRET: z.string().optional(),
  SWARMDEX_SOURCE_POLL_SECONDS: positive.min(1).max(86_400).default(600),
  SWARMDEX_DAILY_SPEND_USD: positive.default(100),
  SWARMDEX_NOTIFY_SECRET: z
    .string()
    .regex(
      /^whsec_(?:[A-Za-z\d+/]{4}){8,}(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/,
      "Expected whsec_ and at least 24 bytes in base64",
    )
    .optional(),
  SWARMDEX_PUBLIC_URL: originSchema.optional(),
  SWARMDEX_ALLOW_PRIVATE_NETWORK: z.stringbool().default(false),
  /** Set by `serve` alone: the Worker runs on local workerd. */
  SWARMDEX_LOCAL: z.stringbool().default(false),
  /** Set by `serve` alone: other machines can reach it. */
  SWARMDEX_EXPOSED: z.stringbool().default(false),
});
export type Settings = z.infer<typeof settingsSchema>;

/** The `SWARMDEX_*` entries of `variables` as text. An empty one counts as unset. */
export function pickSettings(variables: object): Record<string, string> {
  const given = Object.entries(variables).filter(
    ([name, value]) => name.startsWith("SWARMDEX_") && (value ?? "") !== "",
  );
  return Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
}
