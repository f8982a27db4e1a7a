import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, type LanguageModel, type LanguageModelUsage, type ModelMessage, streamText } from "ai";
import { z } from "zod";
import { anthropicEffort, type Effort, openAiEffort } from "../../schema/model-options.ts";
import { costOfRequest } from "../../schema/prices.ts";
import type { Settings } from "../../schema/settings.ts";
import type { Usage } from "../../schema/swarm/usage.ts";
import { EdgeError } from "./error.ts";
import { brokenReply, failedRequest } from "./model-errors.ts";
import type { Preamble, ToolCall } from "./store.ts";

/** An alarm may run for 15 minutes. */
const REPLY_MINUTES = 14;
/**
 * Anthropic requires a limit, and thinking counts against it. The library lowers it for a Claude that takes less. It
 * cannot for another maker's model behind the same API.
 */
const OUTPUT_TOKENS = { claude: 64_000, other: 16_384 };
const CACHE_UP_TO_HERE = { anthropic: { cacheControl: { type: "ephemeral" } } };
const OUTPUT_STARTS = ["reasoning-start", "text-start", "tool-input-start"];
const CHARACTERS_IN_A_TOKEN = 4;

interface Question {
  model: string;
  effort?: Effort | undefined;
  preamble: Preamble;
  /** The first is the system prompt. */
  messages: ModelMessage[];
  signal: AbortSignal;
  /** Hears of a reply that began and did not end, since the service charges for that too. */
  onUnfinished(estimate: Charge): void;
}

export interface Charge {
  usage: Usage;
  cost_usd: number;
}

export interface Reply extends Charge {
  text: string;
  finishReason: string;
  /** The reply, and the answers to its calls that were malformed. */
  messages: ModelMessage[];
  calls: (ToolCall & { invalid: boolean })[];
  /** The cost is what the service said that it charged. */
  isBilled: boolean;
}

/** One request, with no retry: waits are stored, so that they outlast a restart. Only `EdgeError` is thrown. */
export async function ask(settings: Settings, question: Question): Promise<Reply> {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), REPLY_MINUTES * 60_000);
  let hasBegun = false;
  let received = 0;
  try {
    const stream = startReply(settings, question, AbortSignal.any([question.signal, request.signal]));
    for await (const part of stream.fullStream) {
      if (part.type === "error") throw part.error;
      if (part.type === "abort") throw new Error(`Nothing came within ${REPLY_MINUTES} minutes`);
      hasBegun ||= OUTPUT_STARTS.includes(part.type);
      if (part.type === "text-delta" || part.type === "reasoning-delta") received += part.text.length;
      if (part.type === "tool-input-delta") received += part.delta.length;
    }
    if ((await stream.rawFinishReason) === undefined) throw brokenReply(settings, "its stream ended too soon");
    return await readReply(settings, question.model, stream);
  } catch (error) {
    if (hasBegun) question.onUnfinished(estimateCharge(settings, question, received));
    if (error instanceof EdgeError) throw error;
    if (!hasBegun) throw failedRequest(settings, error);
    if (!request.signal.aborted) throw brokenReply(settings, error);
    throw new EdgeError(`One reply took over ${REPLY_MINUTES} minutes. Lower the agent's effort, or use a runner`);
  } finally {
    clearTimeout(timer);
    // A stream that has given an error may still be open.
    request.abort();
  }
}

/** A service gives its final counts at a reply's end. Without them, none of the request is taken to be cached. */
function estimateCharge(settings: Settings, { model, preamble, messages }: Question, received: number): Charge {
  const sent = JSON.stringify([preamble, messages]).length;
  const usage = {
    input_tokens: Math.ceil(sent / CHARACTERS_IN_A_TOKEN),
    output_tokens: Math.ceil(received / CHARACTERS_IN_A_TOKEN),
    cache_read_input_tokens: 0,
    cache_creation_input_tokens: 0,
  };
  return { usage, cost_usd: costOfRequest(model, usage, settings.SWARMDEX_MODEL_PRICES) };
}

/** As a stream, since a proxy such as Cloudflare's gives up on a request that stays silent for long. */
function startReply(settings: Settings, { model, effort, preamble, messages }: Question, signal: AbortSignal) {
  const anthropic = settings.SWARMDEX_MODEL_PROVIDER === "anthropic";
  const [system, ...conversation] = messages;
  const last = conversation.at(-1);
  // With only the tool that ends the work, no request is likely to follow.
  if (anthropic && last && preamble.tools.length > 1) last.providerOptions = CACHE_UP_TO_HERE;
  // A plain JSON Schema leaves a call as the model wrote it, which is how it must go back. Each tool checks its own.
  const tools = preamble.tools.map(({ name, description, schema }) => {
    return [name, { description, inputSchema: jsonSchema(schema) }] as const;
  });
  return streamText({
    model: connect(settings, model),
    system: [String(system?.content), ...preamble.guides].join("\n\n"),
    messages: conversation,
    // The last call is asked for and not forced, since some models refuse a forced choice of tool.
    tools: Object.fromEntries(tools),
    ...(anthropic && { maxOutputTokens: model.includes("claude") ? OUTPUT_TOKENS.claude : OUTPUT_TOKENS.other }),
    ...(effort && { providerOptions: effortOptions(model, effort) }),
    maxRetries: 0,
    abortSignal: signal,
    // By default the error is logged, with the whole request. It is read from the stream instead.
    onError: () => {},
  });
}

async function readReply(settings: Settings, model: string, stream: ReturnType<typeof startReply>): Promise<Reply> {
  const counted = await stream.usage;
  const usage = toUsage(counted);
  const { SWARMDEX_MODEL_PRICES: overrides } = settings;
  const billed = overrides?.has(model) ? undefined : billedSchema.safeParse(counted.raw).data?.cost;
  return {
    text: await stream.text,
    finishReason: await stream.finishReason,
    messages: (await stream.response).messages,
    calls: (await stream.toolCalls).map(({ toolCallId, toolName, input, invalid = false }) => {
      return { id: toolCallId, name: toolName, input, invalid };
    }),
    usage,
    cost_usd: billed ?? costOfRequest(model, usage, overrides),
    isBilled: billed !== undefined,
  };
}

/** Each provider reads only its own entry. */
function effortOptions(model: string, effort: Effort): Record<string, Record<string, string | undefined>> {
  return {
    anthropic: { effort: anthropicEffort(model, effort) },
    openaiCompatible: { reasoningEffort: openAiEffort(effort) },
  };
}

function connect(settings: Settings, model: string): LanguageModel {
  const { SWARMDEX_MODEL_API_KEY: apiKey = "", SWARMDEX_MODEL_BASE_URL: given } = settings;
  const url = given?.replace(/\/+$/, "");
  if (settings.SWARMDEX_MODEL_PROVIDER === "anthropic") {
    // Anthropic's own clients take the address without /v1, and this one with it.
    return createAnthropic({ apiKey, baseURL: (url ?? "https://api.anthropic.com").replace(/(?:\/v1)?$/, "/v1") })(
      model,
    );
  }
  const baseURL = url ?? "https://api.openai.com/v1";
  return createOpenAICompatible({ name: "model", apiKey, baseURL, includeUsage: true })(model);
}

function toUsage({ inputTokens = 0, outputTokens = 0, inputTokenDetails }: LanguageModelUsage): Usage {
  const { cacheReadTokens = 0, cacheWriteTokens = 0 } = inputTokenDetails;
  return {
    input_tokens: Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens),
    output_tokens: outputTokens,
    cache_read_input_tokens: cacheReadTokens,
    cache_creation_input_tokens: cacheWriteTokens,
  };
}

/** Gateways such as OpenRouter say what they charged. */
const billedSchema = z.object({ cost: z.number().nonnegative() });
