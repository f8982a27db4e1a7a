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
