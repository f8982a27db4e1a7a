// A hold is a subtask's wait for a person. Those that began in one transition are told to `notify` in one message.
import type { SwarmState, Task } from "./state.ts";
import { holdOf } from "./task-facts.ts";

export const HOLDS_LISTENER = "notify_person";

export interface UntoldHolds {
  revision: number;
  /** Those that still wait. There may be none. */
  tasks: Task[];
}

/** The oldest holds that `notify` has not heard of. */
export function untoldHolds({ outbox, tasks }: SwarmState): UntoldHolds | null {
  const told = outbox.told[HOLDS_LISTENER] ?? 0;
  const latest = outbox.held ?? 0;
  if (latest <= told) return null;
  const untold = tasks.filter((task) => task.state.waiting_for && holdOf(task) > told);
  const revision = untold.reduce((oldest, task) => Math.min(oldest, holdOf(task)), latest);
  return { revision, tasks: untold.filter((task) => holdOf(task) === revision) };
}
