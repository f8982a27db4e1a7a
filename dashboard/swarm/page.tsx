import type { VNode } from "preact";
import { formatDuration } from "../../schema/format.ts";
import { repoKey } from "../../schema/git.ts";
import type { StepOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { cost, count, UNKNOWN } from "../format.ts";
import { Panel } from "../parts/panel.tsx";
import { Loaded } from "../parts/states.tsx";
import { Ago, Facts, Heading, Status } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";
import { Approvals } from "./approvals.tsx";
import { Cancel, hasFailed, Retry } from "./commands.tsx";
import { Diff, SwarmDiff } from "./diff.tsx";
import { Questions } from "./feedback.tsx";
import { SwarmGraph } from "./graph.tsx";
import { useLiveSwarm } from "./live.ts";
import { Log } from "./log.tsx";
import { NextSteps } from "./next-steps.tsx";
import { Progress } from "./progress.tsx";
import { OtherReason } from "./reasons.tsx";
import { Result } from "./result.tsx";
import { SubtaskDetail } from "./subtask.tsx";
import { Timeline } from "./timeline.tsx";

const MOST_FAILURES_SHOWN = 20;
const STEP_TITLES = { resolve: "Find the base", integrate: "Merge", publish: "Publish the branch" };

function stepTitle({ verified }: SwarmOverview, { kind }: StepOverview): string {
  return kind === "integrate" && verified !== null ? "Merge and verify" : (STEP_TITLES[kind] ?? kind);
}

export function SwarmPage({ id, query }: { id: string; query: Query }): VNode {
  const resource = useLiveSwarm(id);
  return (
    <Loaded resource={resource}>
      {(swarm) => <SwarmView swarm={swarm} query={query} onChange={resource.refresh} />}
    </Loaded>
  );
}

function SwarmView({ swarm, query, onChange }: { swarm: SwarmOverview; query: Query; onChange(): void }): VNode {
  const { status, reason, stats, subtasks, steps } = swarm;
  const path = `swarms/${swarm.id}`;
  const view = { swarm, selected: query.subtask, linkTo: (subtask: string): string => link(path, { subtask }) };
  const subtask = subtasks.find(({ id }) => id === query.subtask);
  const step = steps.find(({ kind }) => kind === query.step);
  const failed = subtasks.filter(hasFailed);

  return (
    <>
      <Heading title={swarm.name}>
        <Status value={status} />
        <div class="actions">
          {status === "running" && <Cancel swarm={swarm} onChange={onChange} />}
          {(status === "failed" || status === "cancelled") && <Retry swarm={swarm} onChange={onChange} />}
        </div>
      </Heading>
      <p class="muted">
        Started by {swarm.created_by} <Ago time={swarm.created_at} />
        {swarm.source?.template && `, from the template ${swarm.source.template}`}
        {swarm.repo && (
          <span title={swarm.repo.url}>, in {repoKey(swarm.repo.url)?.split("/").slice(-2).join("/")}</span>
        )}
        {swarm.confined && <span title="What it runs on a runner needs a sandbox">, confined</span>}
      </p>
      {reason && <p class={`notice ${status === "running" ? "pending" : status}`}>{reason}</p>}
      <OtherReason swarm={swarm} />
      {failed.length > 0 && (
        <nav class="links" aria-label="Failed subtasks">
          Failed:
          {failed.slice(0, MOST_FAILURES_SHOWN).map(({ id, name }) => (
            <a key={id} href={view.linkTo(id)}>
              {name}
            </a>
          ))}
          {failed.length > MOST_FAILURES_SHOWN && `and ${failed.length - MOST_FAILURES_SHOWN} more`}
        </nav>
      )}
      <Questions swarm={swarm} linkTo={view.linkTo} onChange={onChange} />
      <Approvals swarm={swarm} linkTo={view.linkTo} onChange={onChange} />
      <NextSteps swarm={swarm} onChange={onChange} />
      <Figures swarm={swarm} />
      <SwarmGraph {...view} />
      <nav class="steps" aria-label="Git steps">
        {steps.map((each) => (
          <a key={each.kind} href={link(path, { step: each.kind })} aria-current={each === step}>
            {stepTitle(swarm, each)} <Status value={each.status} />
          </a>
        ))}
      </nav>
      <SwarmDiff swarm={swarm} />
      <div class="heading">
        <h2>Timeline</h2>
        {stats.critical_path_ms !== null && (
          <span class="legend">Critical path, {formatDuration(stats.critical_path_ms)}</span>
        )}
      </div>
      <Timeline {...view} />
      {subtask && (
        <Panel key={subtask.id} title={subtask.name} closeLink={link(path)}>
          <SubtaskDetail swarm={swarm} subtask={subtask} linkTo={view.linkTo} onChange={onChange} />
        </Panel>
      )}
      {step && (
        <Panel key={step.kind} title={stepTitle(swarm, step)} closeLink={link(path)}>
          <StepDetail swarm={swarm.id} step={step} />
        </Panel>
      )}
    </>
  );
}

function Figures({ swarm: { counts, stats, budget, branch, verified } }: { swarm: SwarmOverview }): VNode {
  return (
    <Facts
      kind="card figures"
      of={{
        Subtasks: <Progress counts={counts} />,
        Time: formatDuration(stats.wall_time_ms),
        "Speed-up": stats.speedup === null ? UNKNOWN : `${stats.speedup.toFixed(1)}×`,
        Tokens: count(stats.tokens) + (budget?.tokens ? ` of ${count(budget.tokens)}` : ""),
        Cost: cost(stats.cost_usd) + (budget?.usd ? ` of $${budget.usd}` : ""),
        Branch: branch && <code>{branch}</code>,
        Verified: branch && (verified ? "Yes" : "No: it has no verify"),
      }}
    />
  );
}

function StepDetail({ swarm, step }: { swarm: string; step: StepOverview }): VNode {
  const client = useClient();
  const { kind, status, reason, attempt_id } = step;
  // A step has no route of its own, so its texts come with the whole swarm, once for each state that it is in.
  const whole = useResource(`${kind} ${status} ${attempt_id}`, () => client.swarm(swarm));
  const result = whole.value?.steps.find((each) => each.kind === kind)?.result ?? null;
  return (
    <>
      <div class="actions">
        <Status value={status} />
      </div>
      {reason && !result?.error && <p class={`notice ${status === "running" ? "pending" : status}`}>{reason}</p>}
      <Loaded resource={whole}>{() => <Result result={result} />}</Loaded>
      {kind !== "resolve" && step.commit && <Diff swarm={swarm} commit={step.commit} />}
      {attempt_id && (
        <section>
          <h3>Log</h3>
          <Log key={attempt_id} swarm={swarm} attempt={attempt_id} />
        </section>
      )}
    </>
  );
}
