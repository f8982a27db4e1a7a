// Says why a subtask was ruled out, skipped or rejected.
import { type ShownStatus, statusLabel } from "../../schema/swarm/wording.ts";
import { firstLine } from "../columns.ts";

/** Its reason mostly begins with the status, as in "Rejected by admin", and that is not said twice. */
export function describeLeftOut(status: ShownStatus, reason: string | null): string {
  const label = statusLabel(status);
  if (!reason) return label;
  const text = firstLine(reason).replace(/^Skipped by /, "");
  return text.toLowerCase().startsWith(label) ? label + text.slice(label.length) : `${label}: ${text}`;
}
