// What follows from a model's reply: the attempt ends, its calls are queued, or it is asked again for its outcome.
import type { ModelMessage } from "ai";
import { readAgentOutcome } from "../../schema/runner/agent-outcome.ts";
import { outOfSteps } from "../../schema/runner/executors.ts";
import { sumUsage, totalTokens } from "../../schema/swarm/usage.ts";
import { finish, note } from "./job.ts";
import type { Charge, Reply } from "./model.ts";
import type { AgentWork, Job, ToolCall } from "./store.ts";

export const FINISH_TOOL = "finish";
export const FINISH_DESCRIPTION =
  "Ends your work and gives its outcome. Call it once, as your last step. Text outside this call is not passed on.";

const ASK_AGAIN = `You have given no outcome. Call the tool \`${FINISH_TOOL}\` now, with your whole result in \`result\`.`;
/** As Claude Code and Codex name them. The edge has none. */
const WRITING_TOOLS = ["Write", "Edit", "MultiEdit", "NotebookEdit", "apply_patch"];

/** Returns what the conversation gains. */
export function applyReply(job: Job, work: AgentWork, reply: Reply): ModelMessage[] {
  recordReply(job, reply);
  const { text, calls, finishReason, messages } = reply;
  if (finishReason === "length") {
    finish(job, { error: "The model's reply was cut off at its token limit", result: text });
    return messages;
  }
  if (finishReason === "content-filter") {
    finish(job, { error: "The model declined to answer", result: text });
    return messages;
  }
  const isEnding = calls.length === 0 || calls.some(isFinish);
  if (isEnding) return [...messages, ...applyEnding(job, work, reply)];
  if (job.steps >= work.max_steps) finish(job, { error: outOfSteps(work.max_steps), stopped: "steps", result: text });
  else goOn(job, work, reply);
  return messages;
}

function isFinish({ name }: ToolCall): boolean {
  return name === FINISH_TOOL;
}

export function recordCharge(job: Job, { usage, cost_usd }: Charge): void {
  job.usage = sumUsage([job.usage, usage]);
  job.cost_usd = (job.cost_usd ?? 0) + cost_usd;
}

function recordReply(job: Job, reply: Reply): void {
  const { text, calls } = reply;
  job.steps += 1;
  job.tool_calls += calls.filter((call) => !isFinish(call)).length;
  recordCharge(job, reply);
  if (calls.some(({ name }) => WRITING_TOOLS.includes(name))) job.tried_to_write = true;
  if (text.trim()) note(job, text);
  for (const { name, input } of calls) note(job, `${name} ${JSON.stringify(input)}`);
}

/** The model holds its work to be over. It is asked again even past `max_steps`, since that work has been paid for. */
function applyEnding(job: Job, work: AgentWork, reply: Reply): ModelMessage[] {
  const call = reply.calls.findLast(isFinish);
  const outcome = call && readAgentOutcome(call.input);
  if (outcome?.ok) {
    finish(job, outcome.value);
  } else if (!call && !reply.text.trim() && !job.asked_again) {
    finish(job, { error: "The model ended without an answer", retryable: true });
  } else if (!call && work.ends_with_text) {
    finish(job, { result: reply.text });
  } else if (job.asked_again) {
    const fault = outcome ? `: ${outcome.detail}` : "";
    finish(job, { error: `The agent gave no valid outcome, though it was asked again${fault}`, result: reply.text });
  } else {
    job.asked_again = true;
    goOn(job, work, reply);
    // A faulty call is asked again by its answer.
    if (!call) return [{ role: "user", content: ASK_AGAIN }];
  }
  return [];
}

/** Another request is made only within the attempt's share. */
function goOn(job: Job, work: AgentWork, { text, calls }: Reply): void {
  finishIfShareIsSpent(job, work, text);
  if (!job.result) job.calls = calls.filter(({ invalid }) => !invalid);
}

export function finishIfShareIsSpent(job: Job, { max_cost_usd, max_tokens }: AgentWork, result?: string): void {
  const isOutOfDollars = max_cost_usd !== null && (job.cost_usd ?? 0) >= max_cost_usd;
  const isOutOfTokens = max_tokens !== null && job.usage !== null && totalTokens(job.usage) >= max_tokens;
  if (!isOutOfDollars && !isOutOfTokens) return;
  const share = isOutOfDollars ? `$${max_cost_usd}` : `${max_tokens} tokens`;
  finish(job, { error: `The agent used up its share of the budget, ${share}`, stopped: "budget", result });
}

/** The answer to a call of `finish` that did not end the attempt. */
export function refuseFinish({ input }: ToolCall): string {
  const outcome = readAgentOutcome(input);
  return `Error: ${outcome.ok ? "there was more than one call" : outcome.detail}. ${ASK_AGAIN}`;
}
