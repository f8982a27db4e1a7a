import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { formatCost } from "../../schema/format.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import {
  awaitsApproval,
  conditionLabel,
  hasRoundsToShow,
  roundLabel,
  savedWorkLabel,
  unknownListLabel,
  verdictLabel,
} from "../../schema/swarm/wording.ts";
import { withVisibleControls } from "../../schema/text.ts";
import { useMay } from "../access.ts";
import { Loaded } from "../parts/states.tsx";
import { ExactBlock, Facts, SubtaskStatus } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link } from "../route.ts";
import { useClient } from "../session.ts";
import { ListApproval, pollWhileHeld, WorkBefore } from "./approvals.tsx";
import { Attempts } from "./attempts.tsx";
import { Approval, hasFailed, isOpenToChanges, Retry } from "./commands.tsx";
import { Diff } from "./diff.tsx";
import { canRevise, Revise } from "./feedback.tsx";
import { isUndecided, itemsByGroup, statusWithItems } from "./groups.ts";
import { Items } from "./items.tsx";
import { namer } from "./names.ts";
import { Plan } from "./plan.tsx";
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
  const { id, status, reason, attempts, round, phase, verdict, cost_usd, for_each, group } = subtask;
  const items = itemsByGroup(swarm.subtasks).get(id) ?? [];
  const resource = useResource(id, () => client.subtask(swarm.id, id), pollWhileHeld);
  // A stopped attempt reports its work only after the subtask has ended.
  const saved = swarm.saved_work.find((work) => work.subtask === id);
  useEffect(resource.refresh, [status, attempts, round, phase, reason, swarm.stats.tokens, saved?.ref, items.length]);
  const maySubmit = useMay("submit");
  const named = namer(swarm);
  const rounds = resource.value?.rounds ?? [];
  const showsRounds = hasRoundsToShow(rounds);
  const agent = subtask.assigned_agent ?? subtask.agent;
  const repeatsError = hasFailed(subtask) && resource.value?.result?.error;
  // A group's items have a list of their own.
  const itemIds = new Set(items.map((item) => item.id));
  const dependencies = subtask.dependencies.filter((each) => !itemIds.has(each));
  const links = dependencies.slice(0, MOST_LINKS).map((each) => (
    <a key={each} href={linkTo(each)}>
      {named(each)}
    </a>
  ));

  return (
    <>
      <div class="actions">
        <SubtaskStatus value={statusWithItems(subtask, items)} />
        {roundLabel(subtask) && <span class="muted">{roundLabel(subtask)}</span>}
        {awaitsApproval(subtask) && for_each === null && (
          <Approval swarm={swarm} subtask={subtask} onChange={onChange} />
        )}
        {maySubmit && canRevise(swarm, subtask) && <Revise swarm={swarm} subtask={subtask} onChange={onChange} />}
        {maySubmit && isOpenToChanges(swarm) && <Retry swarm={swarm} subtask={subtask} onChange={onChange} />}
      </div>
      {reason && !repeatsError && <p class={`notice ${hasEnded(status) ? status : "pending"}`}>{reason}</p>}
      {id === PLANNER_ID && status === "completed" && awaitsApproval(subtask) && (
        <Plan swarm={swarm.id} attempts={attempts} />
      )}
      {awaitsApproval(subtask) && for_each !== null && (
        <ListApproval swarm={swarm} subtask={subtask} onChange={onChange} />
      )}
      {awaitsApproval(subtask) && <WorkBefore swarm={swarm} subtask={subtask} />}
      <Facts
        of={{
          "Made by": group && <a href={linkTo(group)}>{named(group)}</a>,
          Runs: conditionLabel(subtask) + (isUndecided(subtask) && items.length === 0 ? " (not decided yet)" : ""),
          List: listLabel(subtask, resource.value),
          Agent: agent && <AgentLink name={agent} layers={swarm.layers} />,
          "Saved work": saved && (
            <>
              <code>{saved.ref}</code> ({savedWorkLabel(saved)})
            </>
          ),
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
            {whole.item !== null && (
              <section>
                <h3>Item</h3>
                <pre>{withVisibleControls(whole.item)}</pre>
              </section>
            )}
            {items.length > 0 && <Items group={id} items={items} list={whole.items ?? []} linkTo={linkTo} />}
            {showsRounds && <Rounds swarm={swarm.id} subtask={id} rounds={rounds} />}
            <ExactBlock title="Instruction" text={whole.instruction === whole.run ? null : whole.instruction} />
            <ExactBlock title="Command" text={whole.run} />
            <ExactBlock title="Check" text={whole.check} />
            <Attempts swarm={swarm} attempts={whole.attempt_history} namesRounds={showsRounds} />
          </>
        )}
      </Loaded>
      {resource.value && !showsRounds && subtask.result?.commit && (
        <Diff swarm={swarm.id} subtask={id} commit={subtask.result.commit} />
      )}
    </>
  );
}

function listLabel({ for_each, max_items, status }: SubTaskOverview, whole: SubTask | undefined): string | null {
  if (for_each === null || !whole) return null;
  if (whole.items === null && status === "blocked") return unknownListLabel({ for_each, max_items });
  return `for each of ${for_each}${whole.items?.length === 0 ? " (empty)" : ""}`;
}

/** Without the swarm's own layers, the name could lead to another agent. */
function AgentLink({ name, layers }: { name: string; layers: SwarmOverview["layers"] }): VNode {
  if (!layers) return <span>{name}</span>;
  const query = { name, user: layers.user ?? undefined, project: layers.project ?? undefined };
  return <a href={link("agents", query)}>{name}</a>;
}
