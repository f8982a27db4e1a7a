// Puts a layer's changes into words.
import type { Change, ChangedPart } from "../../schema/catalog/changes.ts";
import { listSome, oneLine } from "../../schema/text.ts";

const CHANGES_LISTED = 200;

/** A line for each change. Gained tools, removals and overrides come first, so they are the last to be cut. */
export function listChanges(changes: readonly Change[]): string[] {
  const urgency = ({ widened, change, shadows }: Change): number =>
    [widened.length > 0, change === "removed", shadows.length > 0, change === "changed", true].indexOf(true);
  const listed = [...changes].sort((a, b) => urgency(a) - urgency(b)).slice(0, CHANGES_LISTED);
  const more = changes.length - listed.length;
  return [...listed.map(describeChange), ...(more > 0 ? [`And ${more} more changes, which --json lists`] : [])];
}

function describeChange({ kind, name, change, widened, shadows }: Change): string {
  const tools = widened.map((tool) => (tool === "*" ? "every tool" : tool));
  const remarks = [
    shadows[0] && `${change === "removed" ? "uncovers" : "shadows"} the one in ${shadows[0]}`,
    tools.length > 0 && `gains ${listSome(tools, 20)}`,
  ].filter(Boolean);
  return `${change.padEnd(8)}  ${oneLine(`${kind} ${name}${remarks.length > 0 ? `: ${remarks.join(", ")}` : ""}`)}`;
}

/** The diffs of a dry run, each under a title. */
export function listPatches(changes: readonly Change[]): string[] {
  const lines = changes.flatMap((change) =>
    (change.parts ?? []).flatMap((part) => [
      "",
      oneLine(`=== ${change.kind} ${change.name}: ${titleOf(change, part)}${part.note ? ` (${part.note})` : ""}`),
      // A carriage return would start a line that has no + or - before it.
      ...(part.patch ? [part.patch.replaceAll("\r", "␍")] : []),
    ]),
  );
  const more = changes.filter(({ parts }) => !parts).length;
  return lines.length > 0 && more > 0 ? [...lines, "", `The diffs of ${more} more changes are not shown`] : lines;
}

function titleOf({ kind }: Change, { part, path }: ChangedPart): string {
  if (part === "file") return path ?? "files";
  return part === "header" ? "header" : { agent: "prompt", skill: "text", template: "file" }[kind];
}
