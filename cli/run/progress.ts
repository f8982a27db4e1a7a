// What is shown while a swarm is followed, and the plain form of it for logs and pipes.
import type { Client } from "../../client/client.ts";
import { formatDuration } from "../../schema/format.ts";
import type { SwarmEvent } from "../../schema/swarm/events.ts";
import { itemsByGroup } from "../../schema/swarm/group-items.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import {
  awaitsAnswer,
  awaitsApproval,
  roundLabel,
  shownStatus,
  subtaskCommandFor,
} from "../../schema/swarm/wording.ts";
import { listSome, oneLine } from "../../schema/text.ts";
import { firstLine } from "../columns.ts";
import { printable, say } from "../terminal.ts";
import { GroupLog } from "./group-log.ts";
import { describeLeftOut } from "./left-out.ts";

export interface Progress {
  event(event: SwarmEvent): void;
  /** Subtasks that a planner, a group or a repair has added, before any of their events. */
  added(subtasks: readonly SubTaskOverview[], at: string): void | Promise<void>;
  /** A fresh read, for what no event tells: why the swarm waits, and stages that have changed. */
  refresh(swarm: SwarmOverview): void;
  note(text: string): void;
  /** Keeps off the screen while a person is asked something. */
  pausedFor(dialogue: () => Promise<void>): Promise<void>;
  close(): void;
}

const REASON_LENGTH = 200;
/** Each takes a request of its own. */
const MOST_PURPOSES = 20;

/** Each distinct reason once, with who waits for it. Waiting for a dependency goes without saying. */
export function waitingLines(swarm: SwarmOverview): string[] {
  if (swarm.status !== "running") return [];
  const lines = [...approvalLines(swarm), ...pendingLines(swarm)];
  // A question is shown whole, apart from these lines.
  const isExplained = lines.length > 0 || swarm.subtasks.some(awaitsAnswer);
  return !isExplained && swarm.reason ? [`Waiting: ${oneLine(swarm.reason)}`] : lines;
}

function approvalLines({ id, subtasks }: SwarmOverview): string[] {
  const held = subtasks.filter(awaitsApproval);
  const [first] = held;
  if (!first) return [];
  const approve = subtaskCommandFor("approve", id, first.id);
  if (first.id === PLANNER_ID && first.status === "completed") {
    return [`Waiting for approval of the plan. Read it: swarmdex plan ${id}`, `Then: ${approve}`];
  }
  if (first.for_each) {
    const read = subtaskCommandFor("status", id, first.id);
    return [`Waiting for approval of the list of ${first.id}. Read it: ${read}`, `Then: ${approve}`];
  }
  const heldIds = held.map((each) => each.id);
  return [`Waiting (${listSome(heldIds, 3)}): Waiting for approval: ${approve}`];
}

function pendingLines({ subtasks, steps }: SwarmOverview): string[] {
  // Which items wait changes by the second, so they go by their group.
  const groups = itemsByGroup(subtasks);
  const named = subtasks.map(({ id, group, status, reason }) => {
    const isItem = group !== null && groups.has(group);
    return { id: isItem ? `items of ${group}` : id, status, reason };
  });
  const tasks = [...named, ...steps.map((step) => ({ ...step, id: step.kind }))];
  const idsByReason = new Map<string, Set<string>>();
  for (const { id, status, reason } of tasks) {
    // One that runs has a reason only while its runner waits for a service.
    if ((status !== "pending" && status !== "running") || !reason) continue;
    const ids = idsByReason.get(reason) ?? new Set();
    ids.add(id);
    idsByReason.set(reason, ids);
  }
  return [...idsByReason].map(([reason, ids]) => `Waiting (${listSome([...ids], 3)}): ${oneLine(reason)}`);
}

function afterColon(text: string | null | undefined): string {
  return text ? `: ${oneLine(printable(text)).slice(0, REASON_LENGTH)}` : "";
}

function describeAdded({ id, agent, dependencies }: SubTaskOverview, purpose: string | null | undefined): string {
  const who = agent ? ` for ${oneLine(agent)}` : "";
  const when = dependencies.length > 0 ? `, after ${listSome(dependencies, 3)}` : "";
  return `${id} added${who}${when}${afterColon(purpose)}`;
}

async function purposeOf(client: Client, swarmId: string, id: string): Promise<string | null> {
  const subtask = await client.subtask(swarmId, id).catch(() => null);
  if (!subtask) return null;
  // Every repair has the same instruction. What went wrong says more.
  const { conflict, error } = subtask.context.metadata;
  return String(conflict ?? error ?? subtask.instruction);
}

/** `null` for what is not worth a line. */
function describeChange(event: Extract<SwarmEvent, { type: "subtask" | "step" }>, who: string): string | null {
  const onlyWaits = event.status !== "running" && !hasEnded(event.status) && !event.attempt_id;
  if (onlyWaits) return null;
  const round = event.type === "subtask" && roundLabel(event);
  const isLeftOut = event.type === "subtask" && event.skipped_by;
  if (isLeftOut) return `${who} ${describeLeftOut(shownStatus(event), event.reason)}`;
  // An attempt's task goes back to `blocked` for a question, for a repair, or when what it stands on is redone.
  const what = event.status === "blocked" ? "paused" : shownStatus(event);
  const where = event.status === "running" && event.runner ? ` on ${oneLine(event.runner)}` : "";
  const reason = event.type === "step" && event.reason ? firstLine(event.reason) : event.reason;
  return `${who} ${what}${where}${round ? ` (${round})` : ""}${afterColon(reason)}`;
}

function describeEvent(event: SwarmEvent, groups: GroupLog): (string | null)[] {
  if (event.type === "subtask_withdrawn") return groups.withdraw(event.id);
  if (event.type === "subtask") return groups.tell(event, describeChange(event, groups.label(event.id)));
  return event.type === "step" ? [describeChange(event, `(${event.kind})`)] : [];
}

/** A line for each thing that happens. */
export function plainProgress(client: Client, swarm: SwarmOverview): Progress {
  const groups = new GroupLog(swarm.subtasks);
  let shownWaits = new Set<string>();
  let heldBack: string[] | null = null;
  function sayAt(at: string, text: string): void {
    const elapsed = formatDuration(Date.parse(at) - Date.parse(swarm.created_at));
    const line = `${elapsed.padStart(7)}  ${text}`;
    if (heldBack) heldBack.push(line);
    else say(line);
  }
  return {
    event(event) {
      if (event.type === "stage_started") sayAt(event.at, `stage ${event.stage} started`);
      for (const line of describeEvent(event, groups)) if (line) sayAt(event.at, `  ${line}`);
    },
    async added(all, at) {
      const lists = groups.add(all);
      const subtasks = all.filter(({ id }) => !groups.isItem(id));
      const explained = subtasks.slice(0, MOST_PURPOSES);
      const purposes = await Promise.all(explained.map(({ id }) => purposeOf(client, swarm.id, id)));
      for (const [index, subtask] of subtasks.entries()) sayAt(at, `  ${describeAdded(subtask, purposes[index])}`);
      for (const line of lists) sayAt(at, `  ${line}`);
    },
    refresh(fresh) {
      const lines = waitingLines(fresh);
      for (const line of lines) if (!shownWaits.has(line)) say(line);
      shownWaits = new Set(lines);
    },
    note: say,
    async pausedFor(dialogue) {
      heldBack = [];
      await dialogue();
      for (const line of heldBack) say(line);
      heldBack = null;
    },
    close() {},
  };
}
