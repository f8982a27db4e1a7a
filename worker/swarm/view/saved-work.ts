// Work that attempts pushed and that no result holds, so that a person can still find it.
import type { SavedWork } from "../../../schema/swarm/swarm.ts";
import type { AttemptRecord, TaskRecord } from "../rules/records.ts";

/** What a subtask left unfinished stops being of interest once it has completed, but no one has seen rescued work. */
function isWorthNaming({ state }: TaskRecord, { outcome, report }: AttemptRecord): boolean {
  if (!report?.ref) return false;
  const wasStopped = outcome === "cancelled" || outcome === "lost" || outcome === "returned";
  return report.rescued === true || (wasStopped && state.status !== "completed");
}

/** Only the latest, which bounds the list by the number of subtasks. */
export function savedWorkOf(task: TaskRecord): SavedWork | null {
  const attempt = task.state.history.findLast((each) => isWorthNaming(task, each));
  if (!attempt?.report?.ref) return null;
  const { ref, rescued = false } = attempt.report;
  return { subtask: task.node.id, attempt: attempt.number, ref, rescued };
}
