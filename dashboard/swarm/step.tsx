// The panel of a git step: finding the base, merging and verifying, or publishing.
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { StepOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { Loaded } from "../parts/states.tsx";
import { Status } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";
import { Attempts } from "./attempts.tsx";
import { type CommandProps, hasFailed } from "./commands.tsx";
import { Diff } from "./diff.tsx";
import { NextSteps } from "./next-steps.tsx";

const STEP_TITLES = { resolve: "Find the base", integrate: "Merge", publish: "Publish the branch" };

const MERGE_TO_COME: StepOverview = {
  kind: "integrate",
  status: "blocked",
  reason: "It waits for the subtasks",
  attempts: 0,
  attempt_id: null,
  commit: null,
  ref: null,
  result: null,
  completed_at: null,
};

/** The API leaves out a merge that waits, also after a retry, when its failed output is most wanted. */
export function stepsToShow({ repo, status, steps }: SwarmOverview): StepOverview[] {
  const awaitsMerge = repo !== null && status !== "completed" && !steps.some(({ kind }) => kind === "integrate");
  return awaitsMerge ? [...steps, MERGE_TO_COME] : steps;
}

export function stepTitle({ verified }: SwarmOverview, { kind }: StepOverview): string {
  return kind === "integrate" && verified !== null ? "Merge and verify" : (STEP_TITLES[kind] ?? kind);
}

export function StepDetail({ swarm, step, onChange }: CommandProps & { step: StepOverview }): VNode {
  const client = useClient();
  const { kind, status, reason, attempt_id } = step;
  const resource = useResource(kind, () => client.step(swarm.id, kind));
  useEffect(resource.refresh, [status, attempt_id]);
  const repeatsError = hasFailed(step) && resource.value?.result?.error;
  return (
    <>
      <div class="actions">
        <Status value={status} />
      </div>
      {reason && !repeatsError && <p class={`notice ${hasEnded(status) ? status : "pending"}`}>{reason}</p>}
      <Loaded resource={resource}>{(whole) => <Attempts swarm={swarm} attempts={whole.attempt_history} />}</Loaded>
      {hasFailed(step) && <NextSteps swarm={swarm} onChange={onChange} />}
      {kind !== "resolve" && step.commit && <Diff swarm={swarm.id} commit={step.commit} />}
    </>
  );
}
