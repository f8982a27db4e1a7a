import { z } from "zod";
import { refSchema, shownRepoUrlSchema, swarmBranchSchema } from "../git.ts";
import { formatBytes, formatCount, LIMITS } from "../limits.ts";
import { describeIssues } from "../problem.ts";
import { jsonBytes } from "../text.ts";
import { compileSubtasks } from "./compile.ts";
import { alwaysConfined, hasAgent } from "./confinement.ts";
import { fillSubTask } from "./lifecycle.ts";
import { type PlaceholderFault, readEscapes } from "./placeholders.ts";
import { findUnfilledPlaceholder } from "./plan-placeholders.ts";
import { findBranchFault, publishSchema } from "./publish.ts";
import { findReferenceFault } from "./reference-faults.ts";
import { findScriptFault } from "./scripts.ts";
import { setupInputsSchema } from "./setup-inputs.ts";
import { assignStages } from "./stages.ts";
import {
  boundedText,
  labelsSchema,
  type SubTask,
  shellTextSchema,
  subtaskInputSchema,
  timeoutSchema,
  verifySchema,
} from "./subtask.ts";
import { worktreeByOwnWords } from "./worktree-rule.ts";

export const poolNameSchema = z.string().regex(/^[\w-]{1,64}$/, "Expected up to 64 letters, digits, '_' or '-'");
export const layerNameSchema = z
  .string()
  .regex(/^[\w.@-]{1,64}$/, "Expected up to 64 letters, digits, '.', '_', '@' or '-'");

export const budgetSchema = z.strictObject({
  usd: z
    .number()
    .positive()
    .nullable()
    .default(null)
    .describe("The most dollars that it may spend, failed attempts included."),
  tokens: z.int().positive().nullable().default(null).describe("The most tokens, cached ones included."),
});
export type Budget = z.infer<typeof budgetSchema>;

const notifyOccasionSchema = z.enum(["ended", "needs_person"]);
export type NotifyOccasion = z.infer<typeof notifyOccasionSchema>;

const DEFAULT_BUDGET: Budget = { usd: 10, tokens: null };

/** For a swarm whose size no person has seen: that of a template, or of a goal. */
export function budgetOrDefault({ budget }: { budget?: Budget | null }): Budget {
  return budget?.usd || budget?.tokens ? budget : DEFAULT_BUDGET;
}

const TOO_MANY_SUBTASKS = `A swarm holds at most ${formatCount(LIMITS.subtasks)} subtasks`;

export const planSchema = z
  .strictObject({
    $schema: z.string().optional().describe("The JSON Schema that an editor checks a JSON file against."),
    name: z
      .string()
      .min(1)
      .max(256)
      .nullish()
      .describe("Shown in lists and reports. By default the file's name, or the swarm's id."),
    description: z.string().max(16_384).nullish().describe("What the job is. Agents get it as `context.parent_task`."),
    repo: z
      .strictObject({
        url: shownRepoUrlSchema.describe("Its git URL, or a path on the runner's machine."),
        ref: refSchema
          .nullish()
          .describe("The branch, tag or commit to start from. It is resolved once. By default the remote's HEAD."),
        branch: swarmBranchSchema
          .nullish()
          .describe("An earlier `swarmdex/` branch to start from and fast-forward, in place of a new one."),
      })
      .nullish()
      .describe(
        "The repository to work in. If left out, `swarmdex run` takes the one you stand in, and a trigger the event's.",
      ),
    advance: z
      .enum(["eager", "stage"])
      .nullish()
      .describe(
        "`eager`, the default, starts a subtask once its dependencies are done. `stage` waits for the stage before.",
      ),
    pool: poolNameSchema.nullish().describe("The pool whose runners take the work. By default `default`."),
    setup: shellTextSchema.nullish().describe("A command that runs in each new worktree, and before `verify`."),
    setup_inputs: setupInputsSchema
      .nullish()
      .describe("Paths or globs. What `setup` leaves is reused while the command and these files are the same."),
    verify: verifySchema
      .nullish()
      .describe("A command that the final merge must pass before it is published. It needs `repo`."),
    verify_timeout_seconds: timeoutSchema.nullish().describe("The time limit of `verify`. 1,800 by default."),
    verify_labels: labelsSchema.nullish().describe("The labels that the runner of `verify` must have."),
    sandbox: z
      .boolean()
      .nullish()
      .describe("Confines a swarm of commands too. One with an agent, or that a forge's event started, always is."),
    publish: publishSchema.nullish().describe("The name and the history of the branch that it makes."),
    report: z
      .strictObject({ pull_request: z.boolean().default(false) })
      .nullish()
      .describe("With `pull_request`, the branch gets one, if the server has credentials for the repository's forge."),
    budget: budgetSchema
      .nullish()
      .describe("Once it is spent, no agent starts. A template or a goal without one gets 10 dollars."),
    notify: z.url().max(2048).nullish().describe("A URL that gets a signed webhook on each occasion of `notify_on`."),
    notify_on: z
      .array(notifyOccasionSchema)
      .min(1)
      .max(16)
      .nullish()
      .describe("When `notify` is called. `[ended]` by default."),
    user: layerNameSchema.nullish().describe("The user layer of the catalog that it reads. By default `default`."),
    project: layerNameSchema
      .nullish()
      .describe("The project layer of the catalog that it reads. By default `default`."),
    goal: boundedText(LIMITS.goalBytes)
      .regex(/\S/, "Is empty")
      .nullish()
      .describe("What to achieve, in place of `subtasks`. A planner makes them."),
    max_subtasks: z.int().min(1).max(1000).nullish().describe("The most that the planner may make. 20 by default."),
    approve_plan: z.boolean().nullish().describe("Holds the planner's subtasks until the subtask `plan` is approved."),
    on_conflict: z
      .enum(["fail", "resolve"])
      .nullish()
      .describe("`resolve` hands a merge conflict to an agent. `fail` by default."),
    on_verify_failure: z
      .enum(["fail", "repair"])
      .nullish()
      .describe("`repair` hands a failed `verify` to an agent. `fail` by default."),
    max_repairs: z
      .int()
      .min(0)
      .max(20)
      .nullish()
      .describe("How often a conflict or a failed `verify` may go to an agent, in all. 3 by default."),
    literal: z
      .boolean()
      .nullish()
      .describe(
        "The texts are final: double braces in them are neither filled nor refused, but for a `for_each` item.",
      ),
    subtasks: z
      .array(subtaskInputSchema)
      .max(LIMITS.subtasks, TOO_MANY_SUBTASKS)
      .default([])
      .describe("The work to do."),
  })
  .meta({ id: "Plan" });
export type PlanInput = z.input<typeof planSchema>;
export type Plan = z.output<typeof planSchema>;

export type Checked<Value> = { ok: true; value: Value } | { ok: false; detail: string };

export function parsePlan(input: unknown): Checked<Plan> {
  const parsed = planSchema.safeParse(input);
  return parsed.success ? { ok: true, value: parsed.data } : { ok: false, detail: describeIssues(parsed.error) };
}

/** The plan with the escapes read in its own texts. Those of its subtasks are read by `planSubtasks`. */
export function withEscapesRead({ subtasks, ...settings }: Plan): Plan {
  return { ...(settings.literal ? settings : readEscapes(settings)), subtasks };
}

export const DEFAULT_AGENT = "general-purpose";

/** What an agent's file says about the subtasks that it is given. */
export interface AgentDefaults {
  max_steps: number | null;
  needs_worktree: boolean | null;
  /** It has a tool that can write, and is not read-only. */
  may_edit?: boolean;
}

export interface PlannedSubTask {
  subtask: SubTask;
  /** Who will run it; `null` for a command. */
  agent: string | null;
  /** Positions in the plan. */
  dependencies: number[];
  /** Set where the agent's file, not the worktree rule, decided the placement. */
  placedByAgent: boolean;
  /** Set where `max_steps` was written for the subtask. */
  hasOwnMaxSteps: boolean;
}

export type FindAgent = (name: string) => AgentDefaults | undefined;

/** Checks a plan as a whole, and gives each subtask its defaults, agent, placement and stage. */
export function planSubtasks(plan: Plan, findAgent: FindAgent, now = new Date()): Checked<PlannedSubTask[]> {
  if (plan.verify && !plan.repo) return { ok: false, detail: "`verify` runs on the final merge, so it needs a `repo`" };
  if (!plan.verify && (plan.verify_timeout_seconds || plan.verify_labels?.length)) {
    return { ok: false, detail: "`verify_timeout_seconds` and `verify_labels` need a `verify`" };
  }
  if (plan.notify_on && !plan.notify) return { ok: false, detail: "`notify_on` needs a `notify` URL" };
  if (plan.sandbox === false && hasAgent(plan)) return { ok: false, detail: alwaysConfined("with an agent") };
  if (Boolean(plan.goal) === plan.subtasks.length > 0) {
    return {
      ok: false,
      detail: plan.goal ? "A swarm has `subtasks` or a `goal`, not both" : "A swarm needs a subtask, or a `goal`",
    };
  }
  const unfilled = findUnfilledPlaceholder(plan);
  if (unfilled) return refusal(unfilled);
  const branchFault = plan.publish?.branch && findBranchFault(plan.publish.branch);
  if (branchFault) return { ok: false, detail: `publish.branch: ${branchFault}` };
  const scriptFault = findScriptFault(plan);
  if (scriptFault) return { ok: false, detail: scriptFault };
  const createdAt = now.toISOString();
  const planned: Omit<PlannedSubTask, "dependencies">[] = [];
  const copies = compileSubtasks(plan.subtasks, plan.literal ?? false);
  if (!copies.ok) return copies;
  const wrongReference = findReferenceFault(plan.subtasks, copies.value);
  if (wrongReference) return refusal(wrongReference);
  for (const { subtask: given } of copies.value) {
    const subtask = fillSubTask(given, createdAt);
    const specialty = subtask.run === null && subtask.agent === null ? subtask.specialty : null;
    const specialist = specialty !== null && findAgent(specialty) ? specialty : null;
    const agent = subtask.run === null ? (subtask.agent ?? specialist ?? DEFAULT_AGENT) : null;
    const defaults = agent === null ? undefined : findAgent(agent);
    if (agent !== null && !defaults) {
      return { ok: false, detail: `Subtask "${subtask.id}" names the unknown agent "${agent}"` };
    }
    if (subtask.review && !findAgent(subtask.review.agent)) {
      return { ok: false, detail: `Subtask "${subtask.id}" names the unknown reviewer "${subtask.review.agent}"` };
    }
    subtask.max_steps = given.max_steps ?? defaults?.max_steps ?? subtask.max_steps;
    const placedByAgent = subtask.needs_worktree === null && defaults?.needs_worktree === true;
    const default_worktree = given.default_worktree ?? worktreeByOwnWords(given);
    const byDefault =
      default_worktree === "agent" ? (defaults?.needs_worktree ?? defaults?.may_edit) : default_worktree;
    if (placedByAgent) subtask.placement = "worktree";
    else if (subtask.needs_worktree === null && subtask.check === null && typeof byDefault === "boolean") {
      subtask.needs_worktree = byDefault;
      subtask.placement = byDefault ? "worktree" : "shared";
    }
    planned.push({ subtask, agent, placedByAgent, hasOwnMaxSteps: typeof given.max_steps === "number" });
  }
  const subtasks = planned.map((each) => each.subtask);
  const excess = findExcess(subtasks);
  if (excess) return { ok: false, detail: excess };
  const graph = assignStages(subtasks);
  if (!graph.ok) return graph;
  const value = planned.map((each, position) => {
    each.subtask.stage = graph.value.stages[position] ?? 0;
    return { ...each, dependencies: graph.value.dependencies[position] ?? [] };
  });
  return { ok: true, value };
}

function refusal(fault: PlaceholderFault): Checked<never> {
  return { ok: false, detail: describeIssues({ issues: [{ code: "custom", ...fault }] }) };
}

function findExcess(subtasks: readonly SubTask[]): string | null {
  if (subtasks.reduce((sum, each) => sum + each.dependencies.length, 0) > LIMITS.dependencies) {
    return `A swarm holds at most ${formatCount(LIMITS.dependencies)} dependencies`;
  }
  if (new Set(subtasks.map((each) => JSON.stringify(each.labels.toSorted()))).size > LIMITS.labelSets) {
    return `A swarm holds at most ${LIMITS.labelSets} different sets of labels`;
  }
  const huge = subtasks.find((each) => jsonBytes(each) > LIMITS.subtaskBytes);
  return huge ? `Subtask "${huge.id}" is larger than the limit of ${formatBytes(LIMITS.subtaskBytes)}` : null;
}
