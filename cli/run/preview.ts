// What `run --dry-run` prints.
import { plural } from "../../schema/format.ts";
import type { Preview, PromptPreview } from "../../schema/swarm/swarm.ts";
import { oneLine } from "../../schema/text.ts";
import { indent, table } from "../columns.ts";
import { describeUnknowns } from "../unknowns.ts";

export function describeConfinement(confined: boolean): string[] {
  return confined ? ["It is confined: what it runs on a runner needs a sandbox."] : [];
}

export function describePreview({ name, stages, confined, subtasks }: Preview): string {
  const inOrder = subtasks.toSorted((a, b) => a.stage - b.stage);
  const rows = inOrder.map((each) => [
    String(each.stage),
    each.for_each ? `${each.id}-*` : each.id,
    each.agent ?? "(run)",
    each.model ?? "-",
    each.placement,
    each.why,
  ]);
  const unknowns = inOrder.map((each) => [each.id, describeUnknowns(each)]).filter(([, text]) => text);
  return [
    `${oneLine(name)}: ${plural(subtasks.length, "subtask")} in ${plural(stages, "stage")}. Nothing was run.`,
    ...describeConfinement(confined),
    "",
    ...table([["STAGE", "SUBTASK", "AGENT", "MODEL", "PLACEMENT", "WHY"], ...rows.map((row) => row.map(oneLine))]),
    ...(unknowns.length > 0 ? ["", "Known only when it runs:", indent(table(unknowns).join("\n"))] : []),
  ].join("\n");
}

export function describePrompt({ system, task }: PromptPreview): string {
  return ["===== System prompt =====", system, "===== Task prompt =====", task.trimEnd()].join("\n");
}
