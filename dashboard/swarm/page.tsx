import type { VNode } from "preact";
import { formatDuration } from "../../schema/format.ts";
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";
import { useMay } from "../access.ts";
import { cost, count, shortRepository } from "../format.ts";
import { Panel } from "../parts/panel.tsx";
import { Loaded } from "../parts/states.tsx";
import { Ago, Facts, Heading, Status } from "../parts/text.tsx";
import { link, type Query } from "../route.ts";
import { Approvals } from "./approvals.tsx";
import { Cancel, hasFailed, Retry } from "./commands.tsx";
import { SwarmDiff } from "./diff.tsx";
import { Questions } from "./feedback.tsx";
import { SwarmGraph } from "./graph.tsx";
import { useLiveSwarm } from "./live.ts";
import { NextSteps } from "./next-steps.tsx";
import { Progress } from "./progress.tsx";
import { OtherReason } from "./reasons.tsx";
import { SavedWork } from "./saved-work.tsx";
import { StepDetail, stepsToShow, stepTitle } from "./step.tsx";
import { SubtaskDetail } from "./subtask.tsx";
import { Timeline } from "./timeline.tsx";

const MOST_FAILURES_SHOWN = 20;
const LEAST_SPEED_UP = 0.1;

export function SwarmPage({ id, query }: { id: string; query: Query }): VNode {
  const resource = useLiveSwarm(id);
  return (
    <Loaded resource={resource}>
      {(swarm) => <SwarmView swarm={swarm} query={query} onChange={resource.refresh} />}
    </Loaded>
  );
}

function SwarmView({ swarm, query, onChange }: { swarm: SwarmOverview; query: Query; onChange(): void }): VNode {
  const { status, reason, stats, subtasks } = swarm;
  const steps = stepsToShow(swarm);
  const path = `swarms/${swarm.id}`;
  const view = { swarm, selected: query.subtask, linkTo: (subtask: string): string => link(path, { subtask }) };
  const subtask = subtasks.find(({ id }) => id === query.subtask);
  const step = steps.find(({ kind }) => kind === query.step);
  const failed = subtasks.filter(hasFailed);
  const failedStep = steps.find(hasFailed);
  const maySubmit = useMay("submit");

  return (
    <>
      <Heading title={swarm.name}>
        <Status value={status} />
        <div class="actions">
          {maySubmit && status === "running" && <Cancel swarm={swarm} onChange={onChange} />}
          {maySubmit && (status === "failed" || status === "cancelled") && <Retry swarm={swarm} onChange={onChange} />}
        </div>
      </Heading>
      <p class="muted">
        Started by {swarm.created_by} <Ago time={swarm.created_at} />
        {swarm.source?.template && `, from the template ${swarm.source.template}`}
        {swarm.repo && <span title={swarm.repo.url}>, in {shortRepository(swarm.repo.url)}</span>}
        {swarm.confined && <span title="What it runs on a runner needs a sandbox">, confined</span>}
      </p>
      {swarm.description && <p class="description">{swarm.description}</p>}
      {reason && <p class={`notice ${status === "running" ? "pending" : status}`}>{reason}</p>}
      <OtherReason swarm={swarm} />
      {failedStep && (
        <p>
          <a href={link(path, { step: failedStep.kind })}>Read the output of “{stepTitle(swarm, failedStep)}”</a>
        </p>
      )}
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
      <SavedWork swarm={swarm} linkTo={view.linkTo} />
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
          <StepDetail swarm={swarm} step={step} onChange={onChange} />
        </Panel>
      )}
    </>
  );
}

function whyNoBranch({ status, repo }: SwarmOverview): string | null {
  if (status !== "completed") return null;
  return repo ? "None: no file changed" : "None: it has no repository";
}

/** There is none with a single subtask, or where the swarm did next to nothing but wait. */
function speedUp({ stats: { speedup }, subtasks }: SwarmOverview): string | null {
  const started = subtasks.filter(({ attempts }) => attempts > 0);
  if (started.length < 2 || speedup === null || speedup < LEAST_SPEED_UP) return null;
  return `${speedup.toFixed(1)}×`;
}

function Figures({ swarm }: { swarm: SwarmOverview }): VNode {
  const { counts, stats, budget, branch, verified } = swarm;
  return (
    <Facts
      kind="card figures"
      of={{
        Subtasks: <Progress counts={counts} />,
        Time: formatDuration(stats.wall_time_ms),
        "Speed-up": speedUp(swarm),
        Tokens: count(stats.tokens) + (budget?.tokens ? ` of ${count(budget.tokens)}` : ""),
        Cost: cost(stats.cost_usd) + (budget?.usd ? ` of $${budget.usd}` : ""),
        Branch: branch ? <code>{branch}</code> : whyNoBranch(swarm),
        Verified: branch && (verified ? "Yes" : "No: it has no verify"),
      }}
    />
  );
}
