import type { ModelMessage } from "ai";
import type { ToolLimits } from "../../schema/catalog/agent.ts";
import { priceOf } from "../../schema/prices.ts";
import { outcomeJsonSchema } from "../../schema/runner/agent-outcome.ts";
import { describeMissingGuides, guideParagraphs } from "../../schema/runner/guides.ts";
import type { Env } from "../env.ts";
import { resolveRef } from "../forge/resolve-ref.ts";
import { Snapshot } from "../forge/snapshot.ts";
import { readSettings } from "../settings.ts";
import { EdgeError } from "./error.ts";
import { readGuides } from "./guides.ts";
import { finish, note } from "./job.ts";
import { withRepositoryBans } from "./reach.ts";
import {
  applyReply,
  FINISH_DESCRIPTION,
  FINISH_TOOL,
  finishIfShareIsSpent,
  recordCharge,
  refuseFinish,
} from "./reply.ts";
import { SkillFiles } from "./skill-files.ts";
import type { AgentWork, EdgeStore, Job, Preamble, ToolCall } from "./store.ts";

/** More than any model's context, and little enough for an object's memory. */
const CONVERSATION_CHARACTERS = 6_000_000;

/** Does the next piece of work, one reply or one tool call, and returns what that adds to the conversation. */
export async function advance(env: Env, job: Job, store: EdgeStore, signal: AbortSignal): Promise<ModelMessage[]> {
  const { work } = job;
  if (work.type === "refused") throw new EdgeError(work.reason);
  if (work.type === "resolve") {
    const commit = await resolveRef(env, work, work.ref);
    finish(job, { commit, result: `${work.ref} is ${commit}` });
    return [];
  }
  if (job.characters > CONVERSATION_CHARACTERS) throw new EdgeError("The conversation has grown too long for the edge");
  const [call] = job.calls;
  if (call) return [await answerCall(env, job, work, call)];
  // Replies that broke off may have used it up.
  finishIfShareIsSpent(job, work);
  if (job.result) return [];
  const preamble = store.preamble() ?? store.savePreamble(await makePreamble(env, job, work));
  const settings = readSettings(env);
  const { model, effort } = work;
  // This and the tools are loaded late, so that no other request of the Worker pays for starting them.
  const { ask } = await import("./model.ts");
  const reply = await ask(settings, {
    model,
    effort,
    preamble,
    messages: store.conversation(),
    signal,
    onUnfinished: (estimate) => recordCharge(job, estimate),
  });
  if (job.steps === 0 && !reply.isBilled && !priceOf(model, settings.SWARMDEX_MODEL_PRICES)) {
    note(job, `${model} is charged at the dearest known price. Give its own in SWARMDEX_MODEL_PRICES.`);
  }
  return applyReply(job, work, reply);
}

/** Takes the call off the job's queue once it has an answer. */
async function answerCall(env: Env, job: Job, work: AgentWork, call: ToolCall): Promise<ModelMessage> {
  const { runTool } = await import("./tools.ts");
  const repository = work.source && new Snapshot(env, work.source, work.source.commit);
  const skills = work.has_skill_files ? new SkillFiles(env, job.attempt_id) : null;
  const value =
    call.name === FINISH_TOOL
      ? refuseFinish(call)
      : await runTool(call.name, call.input, { repository, skills }, await limitsOf(env, work));
  job.calls.shift();
  for (const line of value.match(/^(?:Error: |\[Partial: ).*/gm) ?? []) note(job, `${call.name}: ${line}`);
  const output = { type: "text", value } as const;
  return { role: "tool", content: [{ type: "tool-result", toolCallId: call.id, toolName: call.name, output }] };
}

async function makePreamble(env: Env, job: Job, work: AgentWork): Promise<Preamble> {
  const { offeredTools } = await import("./tools.ts");
  const limits = await limitsOf(env, work);
  const fileTools = work.source || work.has_skill_files ? await offeredTools(limits) : [];
  const outcome = outcomeJsonSchema(work, work.may_ask_to_write);
  const tools = [...fileTools, { name: FINISH_TOOL, description: FINISH_DESCRIPTION, schema: outcome }];
  if (!work.source) return { tools, guides: [] };
  const found = await readGuides(new Snapshot(env, work.source, work.source.commit), limits.disallowed_tools);
  for (const line of describeMissingGuides(found)) note(job, line);
  return { tools, guides: guideParagraphs(found.guides, found.overLimit) };
}

async function limitsOf(env: Env, { limits, source }: AgentWork): Promise<ToolLimits> {
  if (!source) return limits;
  return withRepositoryBans(limits, new Snapshot(env, source, source.base ?? source.commit));
}
