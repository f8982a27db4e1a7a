import { z } from "zod";
import { layerSchema } from "./catalog/catalog.ts";
import { poolNameSchema } from "./swarm/plan.ts";
import { timeSchema } from "./time.ts";

const scopeSchema = z.enum(["read", "submit", "deploy", "runner", "admin"]);
export type Scope = z.infer<typeof scopeSchema>;

/** What the admin token is called in `created_by`. */
export const ADMIN_NAME = "admin";

/** Each pool is a parameter of list queries, and D1 takes 100 at most. */
const MOST_POOLS = 50;

const MOST_LAYERS = 100;
const LAYER_PATTERNS = ["*", "project:*", "user:*"];

/** A layer in its full spelling, or a pattern for many. */
const layerGrantSchema = z
  .string()
  .refine(
    (given) => LAYER_PATTERNS.includes(given) || layerSchema.safeParse(given).success,
    "Expected managed, user[:NAME], project[:NAME], user:*, project:* or *",
  )
  .transform((given) => layerSchema.safeParse(given).data ?? given);

/** Whether a token's `layers` include `wanted`, which is a layer or a pattern. */
export function grantsLayer(layers: readonly string[] | null, wanted: string): boolean {
  if (layers === null) return true;
  return layers.some((own) => own === wanted || (own.endsWith("*") && wanted.startsWith(own.slice(0, -1))));
}

/** The `admin` scope includes all the others. */
export function hasScope({ scopes }: { scopes: readonly Scope[] }, scope: Scope): boolean {
  return scopes.includes(scope) || scopes.includes("admin");
}

export const tokenRequestSchema = z
  .strictObject({
    name: z
      .string()
      .trim()
      .min(1)
      .max(128)
      .regex(/^[^\p{Cc}\p{Bidi_Control}]*$/u, "Expected one line of plain text")
      .describe("Shown as `created_by` of what the token submits. Need not be unique."),
    scopes: z.array(scopeSchema).min(1, "A token needs a scope").max(16),
    pools: z
      .array(poolNameSchema)
      .min(1, "Name a pool, or leave `pools` out")
      .max(MOST_POOLS)
      .nullish()
      .describe("The pools that the token is good for. By default, all."),
    layers: z
      .array(layerGrantSchema)
      .min(1, "Name a layer, or leave `layers` out")
      .max(MOST_LAYERS)
      .nullish()
      .describe(
        "The layers that it may deploy and roll back, or `*`, `project:*`, `user:*`. By default, `project:default`.",
      ),
    expires_at: timeSchema.nullish().describe("When the token stops working. By default, never."),
  })
  .meta({ id: "TokenRequest" });
export type TokenRequest = z.infer<typeof tokenRequestSchema>;

export const tokenSchema = z
  .object({
    id: z.string(),
    name: z.string(),
    scopes: z.array(scopeSchema),
    pools: z.array(z.string()).nullable(),
    layers: z.array(z.string()).nullable().describe("The layers that it may deploy. `null` is all of them."),
    created_by: z.string(),
    created_at: timeSchema,
    revoked_at: timeSchema.nullable(),
    expires_at: timeSchema.nullable(),
    last_used_at: timeSchema.nullable().describe("Up to a minute behind. `null` if no use is on record."),
  })
  .meta({ id: "Token" });
export type Token = z.infer<typeof tokenSchema>;

export const newTokenSchema = tokenSchema.extend({ token: z.string().describe("Shown this once.") });
export type NewToken = z.infer<typeof newTokenSchema>;

export const revokedTokenSchema = tokenSchema.extend({
  removed_runners: z.array(z.string()).describe("The runners that it had registered."),
});

export const tokenListSchema = z.object({ tokens: z.array(tokenSchema) });
