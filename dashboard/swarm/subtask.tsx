import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatCost } from "../../schema/format.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import type { Attempt, SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { awaitsApproval, hasRoundsToShow, roundLabel, shownStatus, verdictLabel } from "../../schema/swarm/wording.ts";
import { Loaded } from "../parts/states.tsx";
import { Ago, Block, Facts, Status } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link } from "../route.ts";
import { useClient } from "../session.ts";
import { WorkBefore } from "./approvals.tsx";
import { Approval, hasFailed, isOpenToChanges, Retry } from "./commands.tsx";
import { Diff } from "./diff.tsx";
import { canRevise, Revise } from "./feedback.tsx";
import { Log } from "./log.tsx";
import { Plan } from "./plan.tsx";
import { Result } from "./result.tsx";
import { Rounds } from "./rounds.tsx";

const MOST_LINKS = 50;

interface SubtaskProps {
  swarm: SwarmOverview;
  subtask: SubTaskOverview;
  linkTo(subtask: string): string;
  onChange(): void;
}

export function SubtaskDetail({ swarm, subtask, linkTo, onChange }: SubtaskProps): VNode {
  const client = useClient();
  const { id, status, reason, attempts, dependencies, round, phase, verdict, cost_usd } = subtask;
  const resource = useResource(id, () => client.subtask(swarm.id, id));
  useEffect(resource.refresh, [status, attempts, round, phase, reason, swarm.stats.tokens]);
  const rounds = resource.value?.rounds ?? [];
  const showsRounds = hasRoundsToShow(rounds);
  const agent = subtask.assigned_agent ?? subtask.agent;
  const repeatsError = hasFailed(subtask) && resource.value?.result?.error;
  const links = dependencies.slice(0, MOST_LINKS).map((each) => (
    <a key={each} href={linkTo(each)}>
      {each}
    </a>
  ));

  return (
    <>
      <div class="actions">
        <Status value={shownStatus(subtask)} />
        {roundLabel(subtask) && <span class="muted">{roundLabel(subtask)}</span>}
        {awaitsApproval(subtask) && <Approval swarm={swarm} id={id} onChange={onChange} />}
        {canRevise(swarm, subtask) && <Revise swarm={swarm} subtask={subtask} onChange={onChange} />}
        {isOpenToChanges(swarm) && <Retry swarm={swarm} subtask={subtask} onChange={onChange} />}
      </div>
      {reason && !repeatsError && <p class={`notice ${hasEnded(status) ? status : "pending"}`}>{reason}</p>}
      {id === PLANNER_ID && status === "completed" && awaitsApproval(subtask) && <Plan swarm={swarm.id} />}
      {awaitsApproval(subtask) && <WorkBefore swarm={swarm} subtask={subtask} />}
      <Facts
        of={{
          Agent: agent && <a href={link("agents", { name: agent })}>{agent}</a>,
          Placement: subtask.placement,
          Review: verdict && verdictLabel(verdict),
          "Total cost": attempts > 1 && cost_usd !== null && formatCost(cost_usd),
          "Depends on": links.length > 0 && (
            <span class="links">
              {links}
              {dependencies.length > MOST_LINKS && `and ${dependencies.length - MOST_LINKS} more`}
            </span>
          ),
        }}
      />
      <Loaded resource={resource}>
        {(whole) => (
          <>
            {showsRounds && <Rounds swarm={swarm.id} subtask={id} rounds={rounds} />}
            <Block title="Instruction" text={whole.instruction === whole.run ? null : whole.instruction} />
            <Block title="Command" text={whole.run} />
            <Block title="Check" text={whole.check} />
            <Attempts swarm={swarm.id} attempts={whole.attempt_history} namesRounds={showsRounds} />
          </>
        )}
      </Loaded>
      {resource.value && !showsRounds && subtask.result?.commit && (
        <Diff swarm={swarm.id} subtask={id} commit={subtask.result.commit} />
      )}
    </>
  );
}

interface AttemptsProps {
  swarm: string;
  attempts: Attempt[];
  namesRounds: boolean;
}

function Attempts({ swarm, attempts, namesRounds }: AttemptsProps): VNode | null {
  const [chosen, choose] = useState<string>();
  const shown = attempts.find(({ attempt_id }) => attempt_id === chosen) ?? attempts.at(-1);
  if (!shown) return null;
  return (
    <>
      <section>
        <h3>Attempts</h3>
        {attempts.map(({ attempt_id, attempt, round, phase, outcome, runner, started_at }) => (
          <button
            key={attempt_id}
            type="button"
            class="attempt"
            aria-pressed={attempt_id === shown.attempt_id}
            onClick={() => choose(attempt_id)}
          >
            <strong>{attempt}</strong> <Status value={outcome} />{" "}
            <span class="cut">{namesRounds ? `round ${round} ${phase} · ${runner}` : runner}</span>{" "}
            <Ago time={started_at} />
          </button>
        ))}
      </section>
      {!shown.result?.error && <Block title="Why it ended" text={shown.reason} />}
      <Result result={shown.result} />
      <section>
        <h3>Log</h3>
        <Log key={shown.attempt_id} swarm={swarm} attempt={shown.attempt_id} />
      </section>
    </>
  );
}
