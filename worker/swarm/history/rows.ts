// A swarm's state as the rows that D1 keeps of it.
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { totalTokens } from "../../../schema/swarm/usage.ts";
import type { results, subtasks, swarms } from "../../../schema/tables/swarms.ts";
import type { AttemptRecord, ReportRecord } from "../rules/records.ts";
import type { SwarmState, Task } from "../rules/state.ts";
import { agentOf, agentVersionOf } from "../rules/task-facts.ts";
import { FORMAT_MARK, SWARM_FORMAT } from "../storage/format.ts";
import type { SwarmTexts } from "../storage/store.ts";
import { type Shown, withSpec } from "../view/texts.ts";

const LOG_TAIL_CHARACTERS = 16 * 1024;
/** Texts are read for a group of tasks at once, which saves queries. These bound what a group holds in memory. */
const GROUP = { tasks: 100, textBytes: 2_000_000 };

export interface RecordSource extends Pick<SwarmTexts, "specsOf" | "outputs"> {
  logTails(tickets: readonly number[], characters: number): Map<number, string>;
  /** Resolves once all that the swarm has stored is durable. */
  sync(): Promise<void>;
}

/** A JSON column may be given its value as an object, which spares a second round of escaping. */
export type Row<Table extends SQLiteTable> = Record<keyof Table["$inferSelect"], unknown>;

interface Unrecorded {
  task: Task;
  reports: { attempt: AttemptRecord; report: ReportRecord }[];
}

export function swarmRow({ header, config, progress }: SwarmState): Row<typeof swarms> {
  const { id, name, pool, created_by, created_at, source } = header;
  const { revision, status, completed_at, cost_usd } = progress;
  return {
    id,
    revision,
    name,
    status,
    pool,
    created_by,
    created_at,
    completed_at,
    cost_usd,
    header: { ...FORMAT_MARK, header, progress },
    template: source?.template,
    description: config.description,
    layers: config.layers,
  };
}

/** The spec has the ids of its dependencies as they are now, since a list reads the row without its neighbours. */
function subtaskRow(swarm_id: string, { node, state, spec }: Shown): Row<typeof subtasks> {
  const { position, id, kind, agent } = node;
  const { revision, status, stage, withdrawn } = state;
  return {
    swarm_id,
    position,
    revision,
    id,
    kind,
    status,
    stage,
    agent,
    node,
    state,
    spec,
    format: SWARM_FORMAT,
    withdrawn,
  };
}

/** Each task's row, with the rows of those of its results that D1 lacks. */
export function* rowsByTask(
  swarm: SwarmState,
  tasks: readonly Task[],
  source: RecordSource,
): Generator<{ subtask: Row<typeof subtasks>; results: Row<typeof results>[] }> {
  const swarm_id = swarm.header.id;
  for (const group of inGroups(tasks, swarm.outbox.recorded)) {
    const tickets = group.flatMap(({ reports }) => reports.map((each) => each.attempt.ticket));
    const specOf = source.specsOf(group.map((each) => each.task));
    const outputs = source.outputs(tickets, Number.POSITIVE_INFINITY);
    const logs = source.logTails(tickets, LOG_TAIL_CHARACTERS);
    for (const { task, reports } of group) {
      const resultRows = reports.map(({ attempt, report }) => {
        const { ticket, phase } = attempt;
        const agent = agentOf(task, phase);
        const version = agentVersionOf(task, phase);
        const output = outputs.get(ticket);
        return {
          swarm_id,
          ticket,
          subtask_id: task.node.id,
          agent,
          layer: version?.layer,
          prompt_hash: version?.prompt_hash,
          ending: agent && endingOf(attempt, report),
          success: report.success,
          cost_usd: report.cost_usd,
          reported_at: report.reported_at,
          tokens: report.usage && totalTokens(report.usage),
          changed_files: output?.changed_files,
          error: output?.error,
          result: output?.result,
          details: output?.details,
          log_tail: logs.get(ticket),
        };
      });
      yield { subtask: subtaskRow(swarm_id, withSpec(task, specOf(task))), results: resultRows };
    }
  }
}

/** A question, the end of a budget, a cancel and a lost lease stop an agent through no fault of its own. */
function endingOf(
  { outcome, judgement }: AttemptRecord,
  { success }: ReportRecord,
): typeof results.$inferSelect.ending {
  if (outcome === "returned") return "returned";
  if (outcome === "timed_out") return "failed";
  if (success) return "done";
  return outcome === "failed" && judgement !== "question" && judgement !== "out_of_budget" ? "failed" : "stopped";
}

function* inGroups(tasks: readonly Task[], recorded: number): Generator<Unrecorded[]> {
  let group: Unrecorded[] = [];
  let textBytes = 0;
  for (const task of tasks) {
    const reports = task.state.history.flatMap((attempt) =>
      attempt.report && attempt.report.revision > recorded ? { attempt, report: attempt.report } : [],
    );
    group.push({ task, reports });
    for (const { report } of reports) {
      textBytes += Object.values(report.bytes).reduce((sum, bytes) => sum + bytes, LOG_TAIL_CHARACTERS);
    }
    if (group.length < GROUP.tasks && textBytes < GROUP.textBytes) continue;
    yield group;
    group = [];
    textBytes = 0;
  }
  if (group.length > 0) yield group;
}
