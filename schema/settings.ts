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
  SWARMDEX_TOKEN: z
    .string()
    .optional()
    .describe("The admin token. Without one the Worker refuses everything, and `serve` generates one."),
  SWARMDEX_MODEL_PRIMARY: z.string().default(DEFAULT_MODELS.primary).describe("The model of the tier `primary`."),
  SWARMDEX_MODEL_SMALL: z.string().default(DEFAULT_MODELS.small).describe("The model of the tier `small`."),
  SWARMDEX_MODEL_REASONING: z.string().default(DEFAULT_MODELS.reasoning).describe("The model of the tier `reasoning`."),
  SWARMDEX_MODEL_API_KEY: z
    .string()
    .trim()
    .optional()
    .describe("Turns the edge on. Any text will do for a model server that needs no key."),
  SWARMDEX_MODEL_PROVIDER: z
    .enum(["anthropic", "openai-compatible"])
    .default("anthropic")
    .describe("The API that the edge speaks. With `openai-compatible`, name the model of each tier too."),
  SWARMDEX_MODEL_BASE_URL: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The model server, by default Anthropic's or OpenAI's. For `openai-compatible`, it ends in `/v1`."),
  SWARMDEX_MODEL_PRICES: pricesSchema
    .optional()
    .describe("Dollars a million tokens at the edge, as `model=input/output,...`. They override the built-in table."),
  SWARMDEX_EDGE_CAPACITY: positive
    .int()
    .max(1000)
    .default(16)
    .describe("How many attempts the edge runs at once in each pool."),
  SWARMDEX_EDGE_LOCATION: z
    .enum(["wnam", "enam", "sam", "weur", "eeur", "apac", "apac-ne", "apac-se", "oc", "afr", "me"])
    .optional()
    .describe("Where the edge's attempts run. By default near their pool."),
  SWARMDEX_LEASE_SECONDS: positive
    .min(1)
    .max(3600)
    .default(60)
    .describe("How long a runner may leave an attempt unmentioned before it goes to another."),
  SWARMDEX_RETENTION_DAYS: positive
    .max(3650)
    .default(7)
    .describe(
      "How long an ended swarm can be retried. Then its events and diffs go, and each log keeps its last 16,384 characters.",
    ),
  SWARMDEX_HISTORY_DAYS: positive
    .max(36_500)
    .default(90)
    .describe("How long an ended swarm can be read. Then its rows and logs leave D1, a few swarms at a time."),
  SWARMDEX_LOG_KIB: positive
    .max(16_384)
    .default(256)
    .describe("How much of the end of each attempt's log is kept, in units of 1,024 characters."),
  SWARMDEX_LOG_LEVEL: z.enum(["error", "info", "debug"]).default("info").describe("What goes into the Worker's log."),
  SWARMDEX_MAX_RUNNING_SWARMS: positive
    .int()
    .default(1000)
    .describe("The most swarms that may run at once. Submissions at the same instant can pass it."),
  SWARMDEX_REQUESTS_PER_SECOND: positive
    .int()
    .default(100)
    .describe("For each token. Each instance of the Worker counts by itself, so hosted it is a brake and no quota."),
  SWARMDEX_PUBLIC_INDEX: z.stringbool().default(false).describe("Serves agents and skills without a token."),
  SWARMDEX_GITHUB_WEBHOOK_SECRET: z
    .string()
    .optional()
    .describe("The secret of `/hooks/github`. Without it that hook refuses everything."),
  SWARMDEX_WEBHOOK_SECRET: z
    .string()
    .optional()
    .describe("The secret of `/hooks/NAME`, unless the template names a setting of its own."),
  SWARMDEX_GITHUB_TOKEN: z.string().trim().optional().describe("A token for GitHub's API."),
  SWARMDEX_GITHUB_APP_ID: z.string().trim().optional().describe("The id of a GitHub App, in place of a token."),
  SWARMDEX_GITHUB_PRIVATE_KEY: z.string().optional().describe("That App's private key."),
  SWARMDEX_GITHUB_API_URL: z
    .url({ protocol: /^https?$/ })
    .default("https://api.github.com")
    .describe("The address of GitHub's API."),
  SWARMDEX_GITEA_URL: z
    .url({ protocol: /^https?$/, abort: true })
    .refine(
      (url) => !/[?#@]|\/api\/v1\/?$/.test(url),
      "Expected the address of Gitea's front page, such as https://git.example.com, with no login and no /api/v1",
    )
    .optional()
    .describe("The address of a Gitea server's front page."),
  SWARMDEX_GITEA_TOKEN: z.string().trim().optional().describe("A token for that server."),
  SWARMDEX_GITEA_WEBHOOK_SECRET: z.string().optional().describe("The secret of `/hooks/gitea`."),
  SWARMDEX_SOURCE_POLL_SECONDS: positive
    .min(1)
    .max(86_400)
    .default(600)
    .describe("How often a connected branch is checked for a push whose webhook was lost."),
  SWARMDEX_DAILY_SPEND_USD: positive.default(100).describe("The daily cap on reported cost, over all swarms."),
  SWARMDEX_NOTIFY_SECRET: z
    .string()
    .regex(
      /^whsec_(?:[A-Za-z\d+/]{4}){8,}(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/,
      "Expected whsec_ and at least 24 bytes in base64",
    )
    .optional()
    .describe("Signs `notify` webhooks: `whsec_` and at least 24 bytes in base64."),
  SWARMDEX_PUBLIC_URL: originSchema
    .optional()
    .describe("What the server's links begin with. It has no path. By default the request's own address."),
  SWARMDEX_ALLOW_PRIVATE_NETWORK: z
    .stringbool()
    .default(false)
    .describe("Under `serve`, lets runners and `notify` URLs be on the server's own network."),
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
