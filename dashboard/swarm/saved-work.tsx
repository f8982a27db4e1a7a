// The refs of work that was stopped or rescued, which no branch holds.
import type { VNode } from "preact";
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";
import { SAVED_WORK_HEADING, savedWorkLabel } from "../../schema/swarm/wording.ts";

const MOST_SHOWN = 20;

export function SavedWork({ swarm, linkTo }: { swarm: SwarmOverview; linkTo(subtask: string): string }): VNode | null {
  const { saved_work, subtasks } = swarm;
  if (saved_work.length === 0) return null;
  return (
    <section class="saved-work" aria-label="Saved work">
      <h2>{SAVED_WORK_HEADING}</h2>
      {saved_work.slice(0, MOST_SHOWN).map((work) => (
        <p key={work.subtask}>
          <a href={linkTo(work.subtask)}>{subtasks.find(({ id }) => id === work.subtask)?.name}</a>{" "}
          <span class="muted">{savedWorkLabel(work)}</span> <code>{work.ref}</code>
        </p>
      ))}
      {saved_work.length > MOST_SHOWN && (
        <p class="muted">And {saved_work.length - MOST_SHOWN} more. Each subtask shows its own.</p>
      )}
    </section>
  );
}
