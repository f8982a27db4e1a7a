import type { ModelMessage } from "ai";
import type { ToolLimits } from "../../schema/catalog/agent.ts";
import { priceOf } from "../../schema/prices.ts";
import { outcomeJsonSchema } from "../../schema/runner/agent-outcome.ts";
import { describeMissingGuides } from "../../schema/runner/guides.ts";
import type { Env } from "../env.ts";
import { resolveRef } from "../forge/resolve-ref.ts";
import { Snapshot } from "../forge/snapshot.ts";
import { readSettings } from "../settings.ts";
import { EdgeError } from "./error.ts";
import { readGuides, withGuides } from "./guides.ts";
import { finish, note } from "./job.ts";
import { withRepositoryBans } from "./reach.ts";
import { applyReply, FINISH_TOOL, refuseFinish } from "./reply.ts";
import { SkillFiles } from "./skill-files.ts";
import type { AgentWork, EdgeStore, Job } from "./store.ts";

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
  // Loaded here, so that no other request of the Worker pays for starting them.
  const [{ offeredTools, runTool }, { ask }] = await Promise.all([import("./tools.ts"), import("./model.ts")]);
  const limits = await limitsOf(env, work);
  const [call] = job.calls;
  const snapshot = work.source && new Snapshot(env, work.source, work.source.commit);
  const skills = work.has_skill_files ? new SkillFiles(env, job.attempt_id) : null;
  const hasFiles = snapshot !== null || skills !== null;
  if (call) {
    const readsFiles = hasFiles && call.name !== FINISH_TOOL;
    const value = readsFiles
      ? await runTool(call.name, call.input, { repository: snapshot, skills }, limits)
      : refuseFinish(call);
    job.calls.shift();
    for (const line of value.match(/^(?:Error: |\[Partial: ).*/gm) ?? []) note(job, `${call.name}: ${line}`);
    const output = { type: "text", value } as const;
    return [{ role: "tool", content: [{ type: "tool-result", toolCallId: call.id, toolName: call.name, output }] }];
  }
  const tools = hasFiles ? offeredTools(limits) : {};
  let messages = store.conversation();
  if (snapshot) {
    const guides = await readGuides(snapshot, limits.disallowed_tools);
    if (job.steps === 0) for (const line of describeMissingGuides(guides)) note(job, line);
    messages = withGuides(messages, guides);
  }
  const settings = readSettings(env);
  const { model, effort } = work;
  const outcome = outcomeJsonSchema(work, work.may_ask_to_write);
  const reply = await ask(settings, { model, effort, messages, tools, outcome, signal });
  if (job.steps === 0 && !reply.isBilled && !priceOf(model, settings.SWARMDEX_MODEL_PRICES)) {
    note(job, `${model} is charged at the dearest known price. Give its own in SWARMDEX_MODEL_PRICES.`);
  }
  return applyReply(job, work, reply);
}

async function limitsOf(env: Env, { limits, source }: AgentWork): Promise<ToolLimits> {
  if (!source) return limits;
  return withRepositoryBans(limits, new Snapshot(env, source, source.base ?? source.commit));
}
