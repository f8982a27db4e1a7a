// The buttons with which a person approves, cancels or retries.

import type { VNode } from "preact";
import type { RetryRequest } from "../../schema/swarm/retry.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { useMay } from "../access.ts";
import { useAction } from "../parts/action.ts";
import { Confirm } from "../parts/confirm.tsx";
import { Failure } from "../parts/states.tsx";
import { useClient } from "../session.ts";
import { namer } from "./names.ts";

export interface CommandProps {
  swarm: SwarmOverview;
  onChange(): void;
}

export const hasFailed = ({ status }: Pick<SubTaskOverview, "status">): boolean =>
  status === "failed" || status === "timed_out";

interface ApprovalProps extends CommandProps {
  /** As the page shows it, so that a newer plan or list is not decided unseen. */
  subtask: Pick<SubTaskOverview, "id" | "waiting_for">;
}

export function Approval({ swarm, subtask: { id, waiting_for }, onChange }: ApprovalProps): VNode | null {
  const shown = { hold: waiting_for?.hold };
  const client = useClient();
  const { busy, error, run } = useAction(onChange);
  const maySubmit = useMay("submit");
  if (!maySubmit) return null;
  return (
    <>
      <button
        type="button"
        class="primary"
        disabled={busy}
        onClick={() => run(() => client.approve(swarm.id, id, shown))}
      >
        Approve
      </button>
      <Confirm
        label="Reject"
        question={`Reject “${namer(swarm)(id)}”?`}
        disabled={busy}
        onConfirm={() => run(() => client.reject(swarm.id, id, shown))}
      >
        <p>All that depends on it is cancelled too.</p>
      </Confirm>
      <Failure error={error} />
    </>
  );
}

export function Cancel({ swarm, onChange }: CommandProps): VNode {
  const client = useClient();
  const { busy, error, run } = useAction(onChange);
  return (
    <>
      <Confirm
        label="Cancel swarm"
        question="Cancel this swarm?"
        disabled={busy}
        onConfirm={() => run(() => client.cancel(swarm.id))}
      >
        <p>Running attempts are stopped, and what they have done is pushed. You can retry later.</p>
      </Confirm>
      <Failure error={error} />
    </>
  );
}

/** Until the swarm has completed or begun to publish, any subtask can be redone or skipped. */
export function isOpenToChanges({ status, commit }: SwarmOverview): boolean {
  return status !== "completed" && commit === null;
}

/** With a `subtask`, that one is redone, with or without a note, or skipped. */
export function Retry({ swarm, subtask, onChange }: CommandProps & { subtask?: SubTaskOverview }): VNode {
  const client = useClient();
  const { busy, error, run } = useAction(onChange);
  const isRedo = subtask !== undefined && !hasFailed(subtask);

  function changeOfSubtask(fields: FormData): Partial<RetryRequest> {
    if (!subtask) return {};
    if (fields.has("skip")) return { skip: [subtask.id] };
    const note = String(fields.get("note") ?? "").trim();
    if (note) return { notes: { [subtask.id]: note } };
    return isRedo ? { redo: [subtask.id] } : {};
  }

  function retry(fields: FormData): Promise<unknown> {
    const limit = (name: string): number | null => Number(fields.get(name)) || null;
    const budget = swarm.budget ? { usd: limit("usd"), tokens: limit("tokens") } : undefined;
    return client.retry(swarm.id, { ...changeOfSubtask(fields), budget });
  }

  return (
    <>
      <Confirm
        label={isRedo ? "Redo or skip" : "Retry"}
        question={isRedo ? `Redo or skip “${subtask.name}”?` : "Run again all that did not complete?"}
        disabled={busy}
        onConfirm={(fields, clear) => run(() => retry(fields).then(clear))}
      >
        <p>
          {isRedo
            ? "Its work is left out of the merge, and what depends on it starts afresh."
            : "What completed is kept."}
        </p>
        {subtask && (
          <>
            <label>
              A note to add to the instruction of “{subtask.name}”
              <textarea name="note" rows={3} />
            </label>
            <label>
              Go on without “{subtask.name}”
              <input type="checkbox" name="skip" />
            </label>
          </>
        )}
        {Object.entries(swarm.budget ?? {}).map(
          ([unit, limit]) =>
            limit !== null && (
              <label key={unit}>
                Budget in all ({unit})
                <input type="number" name={unit} min="0.01" step="any" required defaultValue={String(limit)} />
              </label>
            ),
        )}
      </Confirm>
      <Failure error={error} />
    </>
  );
}
