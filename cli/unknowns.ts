// Marks the parts of a subtask that only a run can tell.
import { conditionLabel, unknownListLabel } from "../schema/swarm/wording.ts";
import { listSome, oneLine } from "../schema/text.ts";

interface Unknowns {
  for_each?: string | null;
  max_items?: number | null;
  when?: string | null;
  unless?: string | null;
  /** The outputs in its texts, as `outputs.ID.NAME`. */
  reads?: readonly string[];
}

/** Empty if all of it is known. */
export function describeUnknowns({ for_each, max_items, when, unless, reads = [] }: Unknowns): string {
  const condition = conditionLabel({ when, unless });
  const parts = [
    for_each && unknownListLabel({ for_each, max_items }),
    condition && `runs ${condition}`,
    reads.length > 0 && `reads ${listSome(reads.map((path) => `{{ ${path} }}`))}`,
  ];
  return oneLine(parts.filter(Boolean).join("; "));
}
