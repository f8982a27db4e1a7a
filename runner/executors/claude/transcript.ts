import { readAgentOutcome } from "../../../schema/runner/agent-outcome.ts";
import { sumUsage, totalTokens, type Usage } from "../../../schema/swarm/usage.ts";
import { EDITING_TOOLS } from "../../../schema/tool-rules/rule.ts";
import { stoppedAtBudget, stoppedAtSteps, withoutOutcome } from "../endings.ts";
import type { ExecutorResult } from "../executor.ts";
import { eventReader, logLine } from "../lines.ts";
import { type AssistantEvent, eventSchema, type Limit, type ResultEvent, type SystemEvent } from "./events.ts";
import { type Evidence, explainFailure } from "./failure.ts";

const SUMMARY_INPUTS = ["command", "pattern", "file_path", "notebook_path", "url", "query"];
/** The tool that `--json-schema` adds. */
const OUTCOME_TOOL = "StructuredOutput";

interface Reply {
  id: string;
  usage: Usage | null;
}

interface Limits {
  maxSteps: number;
  maxTokens: number | null;
}

type ProgramFault = Pick<ExecutorResult, "error" | "retryable">;
/** What explains a failure, beside the output. */
type Circumstances = Pick<Evidence, "model" | "setback">;

/** Reads Claude Code's stream-json output as it arrives, and keeps only what the outcome needs. */
export class Transcript {
  calledEditingTool = false;
  readonly #outOfTokens = new AbortController();
  /** Aborts once a reply has reached `maxTokens`, for which Claude Code has no flag. */
  readonly outOfTokens: AbortSignal = this.#outOfTokens.signal;
  readonly #read = eventReader(eventSchema);
  /** A reply arrives as one event for each of its blocks. */
  readonly #replies: Reply[] = [];
  #toolCalls = 0;
  #lastWork: Reply | null = null;
  #lastWords = "";
  /** What the agent gave as its outcome since it last worked, whether or not Claude Code accepted it. */
  #offered: unknown;
  #apiError: string | null = null;
  #limit: Limit | null = null;
  #result: ResultEvent | null = null;
  readonly #log: (text: string) => void;
  readonly #directory: string;
  readonly #limits: Limits;

  constructor(log: (text: string) => void, directory: string, limits: Limits) {
    this.#log = log;
    this.#directory = directory;
    this.#limits = limits;
  }

  push(chunk: string): void {
    for (const event of this.#read(chunk)) {
      if (event.type === "assistant") this.#readReply(event);
      else if (event.type === "stream_event") this.#endReply(event.event.usage.output_tokens);
      else if (event.type === "system") this.#readNotice(event);
      else if (event.type === "rate_limit_event") this.#limit = event.rate_limit_info;
      else this.#result = event;
    }
  }

  /** `withoutResult` says how it ended if the output does not. */
  finish(withoutResult: ProgramFault, circumstances: Circumstances): ExecutorResult {
    this.push("\n");
    return {
      ...this.#ending(withoutResult, circumstances),
      steps: this.#replies.length,
      tool_calls: this.#toolCalls,
      usage: sumUsage(Object.values(this.#result?.modelUsage ?? {})) ?? this.#usageOfReplies(),
      cost_usd: this.#result?.total_cost_usd ?? null,
    };
  }

  note(text: string): void {
    this.#log(logLine(text));
  }

  #ending(withoutResult: ProgramFault, circumstances: Circumstances): ExecutorResult {
    const result = this.#result;
    // Claude Code refuses an outcome whose outputs are wrong. The server makes feedback of those, so it still counts.
    const given = result?.structured_output ?? this.#offered;
    const outcome = readAgentOutcome(given);
    const stop = this.#stopAtLimit();
    if (stop) return outcome.ok ? outcome.value : stop;
    if (!result) return { success: false, ...withoutResult };
    const ranToItsEnd = result.subtype === "success" && !result.is_error;
    if (!ranToItsEnd && result.subtype !== "error_max_structured_output_retries") {
      const evidence = { ...circumstances, kind: this.#apiError, limit: this.#limit };
      return { success: false, ...explainFailure(result, evidence) };
    }
    if (outcome.ok) return outcome.value;
    return withoutOutcome(given === undefined ? `it never called ${OUTCOME_TOOL}` : outcome.detail, this.#lastWords);
  }

  #stopAtLimit(): ExecutorResult | null {
    const subtype = this.#result?.subtype;
    if (subtype === "error_max_turns") return stoppedAtSteps(this.#limits.maxSteps, this.#lastWords);
    if (subtype === "error_max_budget_usd" || this.outOfTokens.aborted) return stoppedAtBudget(this.#lastWords);
    return null;
  }

  #usageOfReplies(): Usage | null {
    return sumUsage(this.#replies.map(({ usage }) => usage));
  }

  #readReply({ error, message }: AssistantEvent): void {
    this.#apiError = error ?? null;
    if (error) return;
    let reply = this.#replies.at(-1);
    if (reply?.id !== message.id) {
      reply = { id: message.id, usage: message.usage };
      this.#replies.push(reply);
    }
    for (const { type, text, name, input } of message.content) {
      if (type === "text" && text.trim() !== "") this.#lastWords = text;
      if (type !== "tool_use") continue;
      if (name !== OUTCOME_TOOL) this.#readWork(reply, name, input);
      // Beside other calls it speaks of work that may never have run.
      else if (this.#lastWork !== reply) this.#offered = input;
    }
  }

  #readWork(reply: Reply, name: string, input: Record<string, unknown>): void {
    this.#toolCalls += 1;
    this.#lastWork = reply;
    this.#offered = undefined;
    if (EDITING_TOOLS.includes(name)) this.calledEditingTool = true;
    const summary = SUMMARY_INPUTS.map((key) => input[key]).find((value) => typeof value === "string");
    this.note(`${name} ${(summary ?? JSON.stringify(input)).replaceAll(`${this.#directory}/`, "")}`);
  }

  #endReply(outputTokens: number): void {
    const usage = this.#replies.at(-1)?.usage;
    if (usage) usage.output_tokens = Math.max(usage.output_tokens, outputTokens);
    const { maxTokens } = this.#limits;
    const used = this.#usageOfReplies();
    if (maxTokens !== null && used !== null && totalTokens(used) >= maxTokens) this.#outOfTokens.abort();
  }

  #readNotice(event: SystemEvent): void {
    if (event.subtype === "permission_denied") this.note(`Denied: ${event.tool_name}`);
    else if (event.subtype === "api_retry") this.note(`API error (${event.error}), retry ${event.attempt}`);
    else {
      const absent = event.mcp_servers.filter((server) => server.status !== "connected");
      for (const { name, status } of absent) this.note(`MCP server ${name}: ${status}`);
    }
  }
}
