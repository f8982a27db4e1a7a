// What a template's swarms show on the forge.
import { z } from "zod";
import type { PlaceholderFault } from "../swarm/placeholders.ts";
import { statusOutputSchema } from "../swarm/source.ts";
import type { ParsedSubTaskInput } from "../swarm/subtask.ts";

const reported = z.boolean().default(true);

export const reportSchema = z.strictObject({
  comment: reported.describe("Keeps one comment up to date on the event's issue or pull request."),
  status: z
    .union([z.boolean(), statusOutputSchema], "Expected true, false or {subtask, output}")
    .default(true)
    .describe("Sets a commit status. With `{subtask, output}`, it is green only if that boolean output is true."),
  pull_request: reported.describe(
    "Opens a pull request for the branch. In a swarm that is no template, it is off unless you set it.",
  ),
});

export function findReportFaults(
  { status }: z.output<typeof reportSchema>,
  subtasks: readonly ParsedSubTaskInput[],
): PlaceholderFault[] {
  if (typeof status === "boolean") return [];
  const fault = (key: string, message: string): PlaceholderFault[] => [{ path: ["report", "status", key], message }];
  const subtask = subtasks.find(({ id }) => id === status.subtask);
  if (!subtask) return fault("subtask", `The template has no subtask "${status.subtask}"`);
  if (subtask.for_each) return fault("subtask", `"${status.subtask}" has a \`for_each\`, so it gives no single value`);
  if (subtask.outputs?.[status.output]?.type === "boolean") return [];
  return fault("output", `"${status.subtask}" declares no output "${status.output}" with \`type: boolean\``);
}
