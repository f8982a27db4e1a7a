// A model can be told that a result was cut, and allow for it. A command would take the part for the whole.
import { formatBytes, LIMITS } from "../../schema/limits.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import { listSome, wasCut } from "../../schema/text.ts";

const CURE = "Pass that much in a file, and send output that is only a log to stderr (>&2)";

/** A value does not fit where the subtask wants it. That is the subtask's failure, and no fault of swarmdex. */
export class IncompleteInputError extends Error {}

/** Why a command must not be run with the results that it is given, or `null` if it has them whole. */
export function whyInputIsIncomplete({ run, context, truncated }: SubTask): string | null {
  if (run === null) return null;
  if (truncated) {
    const limit = formatBytes(LIMITS.dependencyResultsBytes);
    return `The command was not run: its dependencies' results are over the limit of ${limit} together. ${CURE}`;
  }
  const cut = Object.entries(context.dependency_results).filter(([, result]) => wasCut(result, LIMITS.resultBytes));
  if (cut.length === 0) return null;
  const ids = cut.map(([id]) => `"${id}"`);
  const limit = formatBytes(LIMITS.resultBytes);
  return `The command was not run: the result of ${listSome(ids, 2)} was cut at the limit of ${limit}. ${CURE}`;
}
