// What waits for approval, each with what it would start and the work that came before it.
import type { VNode } from "preact";
import { formatCost } from "../../schema/format.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { awaitsApproval, outputLines, resultText, shownStatus, verdictLabel } from "../../schema/swarm/wording.ts";
import { Disclosure } from "../parts/disclosure.tsx";
import { usePortion } from "../parts/more.tsx";
import { Loaded } from "../parts/states.tsx";
import { Block, ExactBlock, SubtaskStatus } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";
import { Approval, type CommandProps } from "./commands.tsx";
import { Diff } from "./diff.tsx";
import { FoundList } from "./items.tsx";
import { Plan } from "./plan.tsx";

const FIRST_APPROVALS = 5;
const FIRST_EARLIER_SUBTASKS = 5;
const HELD_POLL_MS = 3000;

/** A note changes what an approval would start, and nothing in the swarm's overview tells of it. */
export const pollWhileHeld = (subtask: Pick<SubTaskOverview, "waiting_for">): number | null =>
  awaitsApproval(subtask) ? HELD_POLL_MS : null;

/** What is shown is read again when its subtask begins to wait anew. */
const holdKey = ({ id, waiting_for }: SubTaskOverview): string => `${id} ${waiting_for?.hold}`;

interface ApprovalsProps extends CommandProps {
  linkTo(subtask: string): string;
}

interface SubtaskProps {
  swarm: SwarmOverview;
  subtask: SubTaskOverview;
}

export function Approvals({ swarm, linkTo, onChange }: ApprovalsProps): VNode {
  const held = swarm.subtasks.filter(awaitsApproval);
  const { shown, more } = usePortion(held.length, FIRST_APPROVALS, "approvals");
  return (
    <>
      {held.slice(0, shown).map((subtask, index) => (
        <section key={subtask.id} class="card approval pending" aria-label={`Approval of ${subtask.name}`}>
          <div class="heading">
            <h2>
              <a href={linkTo(subtask.id)}>{subtask.name}</a> waits for approval
            </h2>
            {subtask.for_each === null && (
              <div class="actions">
                <Approval swarm={swarm} subtask={subtask} onChange={onChange} />
              </div>
            )}
          </div>
          {subtask.for_each !== null && <ListApproval swarm={swarm} subtask={subtask} onChange={onChange} />}
          <Disclosure kind="grounds" summary="What it starts, and the work before it" startsOpen={index === 0}>
            {subtask.id === PLANNER_ID && subtask.status === "completed" ? (
              <Plan swarm={swarm.id} attempts={subtask.attempts} />
            ) : (
              <Task swarm={swarm} subtask={subtask} />
            )}
            <WorkBefore swarm={swarm} subtask={subtask} />
          </Disclosure>
        </section>
      ))}
      {more}
    </>
  );
}

/** A group's buttons come after its list, and only once that is there to be read. */
export function ListApproval({ swarm, subtask, onChange }: CommandProps & SubtaskProps): VNode {
  const client = useClient();
  const resource = useResource(holdKey(subtask), () => client.subtask(swarm.id, subtask.id), pollWhileHeld);
  return (
    <Loaded resource={resource}>
      {(whole) =>
        whole.items &&
        awaitsApproval(whole) && (
          <>
            <FoundList list={whole.items} />
            <div class="actions">
              <Approval swarm={swarm} subtask={whole} onChange={onChange} />
            </div>
          </>
        )
      }
    </Loaded>
  );
}

function Task({ swarm, subtask }: SubtaskProps): VNode {
  const client = useClient();
  const resource = useResource(holdKey(subtask), () => client.subtask(swarm.id, subtask.id), pollWhileHeld);
  return (
    <Loaded resource={resource}>
      {({ run, instruction }) => <ExactBlock title={run ? "Command" : "Instruction"} text={run ?? instruction} />}
    </Loaded>
  );
}

/** All that it depends on, the nearest first: a dependency that only reads still hands on the changes before it. */
function earlierSubtasks({ swarm, subtask }: SubtaskProps): SubTaskOverview[] {
  const byId = new Map(swarm.subtasks.map((each) => [each.id, each]));
  const ids = new Set(subtask.dependencies);
  for (const id of ids) {
    for (const dependency of byId.get(id)?.dependencies ?? []) ids.add(dependency);
  }
  return [...ids].flatMap((id) => byId.get(id) ?? []);
}

export function WorkBefore({ swarm, subtask }: SubtaskProps): VNode | null {
  const earlier = earlierSubtasks({ swarm, subtask });
  const { shown, more } = usePortion(earlier.length, FIRST_EARLIER_SUBTASKS, "subtasks");
  if (earlier.length === 0) return null;
  const nearestChange = earlier.find(({ result }) => result?.commit);
  return (
    <section class="work-before" tabIndex={-1}>
      <h3>The work before it</h3>
      {earlier.slice(0, shown).map((each, index) => (
        <Disclosure
          key={each.id}
          kind="boxed"
          summary={<WorkSummary subtask={each} />}
          startsOpen={index === 0 || each === nearestChange}
        >
          <Work swarm={swarm} subtask={each} />
        </Disclosure>
      ))}
      {more}
    </section>
  );
}

function WorkSummary({ subtask }: Pick<SubtaskProps, "subtask">): VNode {
  const { name, verdict, cost_usd } = subtask;
  return (
    <>
      <strong>{name}</strong> <SubtaskStatus value={shownStatus(subtask)} /> {verdict && verdictLabel(verdict)}{" "}
      {cost_usd !== null && <span class="muted cost">{formatCost(cost_usd)}</span>}
    </>
  );
}

function Work({ swarm, subtask: { id, status, attempts, skipped, result } }: SubtaskProps): VNode {
  const client = useClient();
  const resource = useResource(`${id} ${status} ${attempts}`, () => client.subtask(swarm.id, id));
  if (skipped) return <p class="muted">Its work is left out.</p>;
  return (
    <>
      <Loaded resource={resource}>
        {(whole) => (
          <>
            <Block title="Result" text={resultText(whole.result)} />
            <ExactBlock title="Outputs" text={outputLines(whole.result).join("\n")} />
          </>
        )}
      </Loaded>
      {result?.commit && <Diff swarm={swarm.id} subtask={id} commit={result.commit} />}
    </>
  );
}
