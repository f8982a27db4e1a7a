import { z } from "zod";
import { usageSchema } from "../../../schema/swarm/usage.ts";

const blockSchema = z.object({
  type: z.string(),
  text: z.string().default(""),
  name: z.string().default(""),
  input: z.record(z.string(), z.unknown()).catch({}),
});

const assistantSchema = z.object({
  type: z.literal("assistant"),
  /** Set on a message that Claude Code made up to report an API error. */
  error: z.string().nullish(),
  message: z.object({ id: z.string(), content: z.array(blockSchema), usage: usageSchema.nullable().catch(null) }),
});
export type AssistantEvent = z.output<typeof assistantSchema>;

const tokens = z.int().nonnegative().catch(0);

const modelUsageSchema = z
  .object({ inputTokens: tokens, outputTokens: tokens, cacheReadInputTokens: tokens, cacheCreationInputTokens: tokens })
  .transform((usage) => ({
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_input_tokens: usage.cacheReadInputTokens,
    cache_creation_input_tokens: usage.cacheCreationInputTokens,
  }));

const resultSchema = z.object({
  type: z.literal("result"),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().nullish(),
  structured_output: z.unknown().optional(),
  errors: z.array(z.string()).catch([]),
  api_error_status: z.int().nullish(),
  /** Claude Code's name for the cause, which is finer than the message's `error`, and the API's own. */
  api_error: z.string().nullable().catch(null),
  api_error_type: z.string().nullable().catch(null),
  total_cost_usd: z.number().nonnegative().nullable().catch(null),
  /** Unlike `usage`, it includes the small model behind tools such as WebFetch, as the cost does. */
  modelUsage: z.record(z.string(), modelUsageSchema).catch({}),
});
export type ResultEvent = z.output<typeof resultSchema>;

const systemSchema = z.discriminatedUnion("subtype", [
  z.object({
    type: z.literal("system"),
    subtype: z.literal("init"),
    mcp_servers: z.array(z.object({ name: z.string(), status: z.string() })),
  }),
  z.object({ type: z.literal("system"), subtype: z.literal("permission_denied"), tool_name: z.string() }),
  z.object({ type: z.literal("system"), subtype: z.literal("api_retry"), attempt: z.int(), error: z.string() }),
]);
export type SystemEvent = z.output<typeof systemSchema>;

/** The API's last word on a reply. The usage in an `assistant` event is from its start, and lacks the output. */
const replyEndSchema = z.object({
  type: z.literal("stream_event"),
  event: z.object({ type: z.literal("message_delta"), usage: z.object({ output_tokens: tokens }) }),
});

/** Where a subscription stands with its limits. */
const limitEventSchema = z.object({
  type: z.literal("rate_limit_event"),
  rate_limit_info: z.object({
    status: z.string(),
    resetsAt: z.number().nullish(),
    rateLimitType: z.string().nullish(),
  }),
});
export type Limit = z.output<typeof limitEventSchema>["rate_limit_info"];

export const eventSchema = z.discriminatedUnion("type", [
  assistantSchema,
  resultSchema,
  systemSchema,
  replyEndSchema,
  limitEventSchema,
]);
