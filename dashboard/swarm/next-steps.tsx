// The swarm's own advice on a failure, as buttons that ask before they act.
import type { VNode } from "preact";
import type { NextStep } from "../../schema/swarm/retry.ts";
import { retryCommandFor } from "../../schema/swarm/wording.ts";
import { useMay } from "../access.ts";
import { useAction } from "../parts/action.ts";
import { Confirm } from "../parts/confirm.tsx";
import { Failure } from "../parts/states.tsx";
import { useClient } from "../session.ts";
import type { CommandProps } from "./commands.tsx";
import { Revise } from "./feedback.tsx";
import { namer } from "./names.ts";

const VERBS: Record<string, string> = { redo: "Redo", redo_after: "Redo", skip: "Skip" };

export function NextSteps({ swarm, onChange }: CommandProps): VNode | null {
  const client = useClient();
  const { busy, error, run } = useAction(onChange);
  const maySubmit = useMay("submit");
  if (!maySubmit || swarm.next_steps.length === 0) return null;

  function take({ retry, subtasks }: NextStep, fields: FormData, clear: () => void): void {
    const note = String(fields.get("note") ?? "").trim();
    const notes = note ? Object.fromEntries(subtasks.map((id) => [id, note])) : retry.notes;
    run(() => client.retry(swarm.id, { ...retry, notes }).then(clear));
  }

  return (
    <section class="next-steps" aria-label="Next steps">
      <h2>Next steps</h2>
      <div class="actions">
        {swarm.next_steps.map((step) => {
          const command = retryCommandFor(swarm.id, step);
          const toRevise = step.revise && swarm.subtasks.find(({ id }) => id === step.revise?.subtask);
          if (toRevise) {
            return (
              <Revise
                key={command}
                swarm={swarm}
                subtask={toRevise}
                label={`Revise ${namer(swarm)(toRevise.id)}, from its saved work`}
                suggestion={step.revise?.text}
                budget={step.revise?.budget}
                onChange={onChange}
              />
            );
          }
          return (
            <Confirm
              key={command}
              label={step.description}
              question={`${step.description}?`}
              confirmLabel={VERBS[step.action] ?? "Retry"}
              disabled={busy}
              onConfirm={(fields, clear) => take(step, fields, clear)}
            >
              {step.subtasks.length > 0 && <p>What depends on it starts afresh.</p>}
              {step.action === "redo" && (
                <label>
                  What should be different this time
                  <textarea name="note" rows={3} />
                </label>
              )}
              <pre>{command}</pre>
            </Confirm>
          );
        })}
      </div>
      <Failure error={error} />
    </section>
  );
}
