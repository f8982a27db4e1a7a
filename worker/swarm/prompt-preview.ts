// The prompts of a subtask's first round, as a plan alone gives them. What only a run can tell is marked.
import { nearestName } from "../../schema/near-miss.ts";
import { systemPrompt, taskPrompt } from "../../schema/runner/prompt.ts";
import { outputsInTexts, pathOf, sourcesOf } from "../../schema/swarm/compiled.ts";
import type { OutputValues } from "../../schema/swarm/outputs.ts";
import type { Plan, PlannedSubTask } from "../../schema/swarm/plan.ts";
import { fillTexts, subtaskForItem } from "../../schema/swarm/references.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import type { PromptPreview } from "../../schema/swarm/swarm.ts";
import { type PinnedAgent, spawnAgent } from "../catalog/spawn.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { composeBriefing } from "./briefing.ts";
import { purposeOf } from "./rules/create.ts";
import { effectiveSetup } from "./rules/new-tasks.ts";

interface PlacedPlan {
  plan: Plan;
  planned: readonly PlannedSubTask[];
  pinned: ReadonlyMap<string, PinnedAgent>;
}

function unknown(what: string): string {
  return `[not known until it runs: ${what}]`;
}

/** The subtask as an attempt would get it, with a mark for each value. A group stands for its first item. */
function withUnknownValues(written: SubTask): SubTask {
  const subtask = written.for_each ? subtaskForItem(written, unknown("its item"), 0) : written;
  const outputs = new Map<string, OutputValues>();
  for (const reference of outputsInTexts(subtask.compiled)) {
    for (const id of sourcesOf(reference).slice(0, 1)) {
      outputs.set(id, { ...outputs.get(id), [reference.output]: unknown(pathOf(reference)) });
    }
  }
  const filled = fillTexts(subtask, (id) => outputs.get(id) ?? null);
  if (!filled.ok) throw new HttpProblem(422, "invalid_plan", filled.detail);
  return filled.value;
}

function findSubtask(planned: readonly PlannedSubTask[], id: string): PlannedSubTask {
  const found = planned.find(({ subtask }) => subtask.id === id);
  if (found) return found;
  const nearest = nearestName(
    id,
    planned.map(({ subtask }) => subtask.id),
  );
  const hint = nearest === null ? "" : `. Did you mean "${nearest}"?`;
  throw new HttpProblem(422, "invalid_plan", `There is no subtask ${JSON.stringify(id)} to show the prompt of${hint}`);
}

export async function previewPrompt(env: Env, placed: PlacedPlan, id: string): Promise<PromptPreview> {
  const { plan, planned, pinned } = placed;
  const self = findSubtask(planned, id);
  const agent = self.agent === null ? undefined : pinned.get(self.agent);
  if (!agent) throw new HttpProblem(422, "invalid_plan", `The subtask "${id}" runs a command, so it has no prompt`);

  const hasRepository = Boolean(plan.repo);
  const dependencies = self.dependencies.flatMap((position) => planned[position] ?? []);
  const briefing = composeBriefing({
    self,
    verify: plan.verify ?? null,
    stage: planned.filter(({ subtask }) => subtask.stage === self.subtask.stage),
    dependencies,
    instructionOf: ({ subtask }) => subtask,
    changesOf: ({ subtask }) =>
      hasRepository && subtask.placement === "worktree"
        ? { changed_files: unknown("its changed files"), diff: unknown("its diff") }
        : { changed_files: null, diff: null },
  });
  const context = structuredClone(self.subtask.context);
  if (!plan.goal) context.parent_task ??= purposeOf(plan);
  for (const { subtask } of dependencies) {
    context.dependency_results[subtask.id] = unknown(
      subtask.for_each ? "the result of each of its items" : "its result",
    );
  }
  const setup = effectiveSetup(self.subtask, plan.setup ?? null);
  const subtask = { ...withUnknownValues(self.subtask), context, setup };

  const readOnly = subtask.placement !== "worktree";
  const skillsRoot = unknown("the folder of the agent's skills");
  const system = systemPrompt({ agent: await spawnAgent(env, agent), guides: [], readOnly, hasRepository, skillsRoot });
  const added = unknown("the repository's instruction files, and the executor's tool for the outcome");
  return {
    system: `${system}\n${added}\n`,
    task: taskPrompt({ swarm_name: plan.name ?? unknown("the swarm's id"), subtask, briefing }),
  };
}
