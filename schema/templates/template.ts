// A template is a swarm with inputs and triggers. This checks one, and makes the plan for one start of it.

import { z } from "zod";
import { FORGE_NAMES } from "../forges.ts";
import { LIMITS } from "../limits.ts";
import { alwaysConfined } from "../swarm/confinement.ts";
import { NAME_BYTES, tidyName } from "../swarm/fill.ts";
import { asLiteral } from "../swarm/literal.ts";
import { type PlaceholderFault, readEscapes } from "../swarm/placeholders.ts";
import { budgetOrDefault, type Checked, type Plan, parsePlan, planSchema, planSubtasks } from "../swarm/plan.ts";
import { findKeyFault, findWrongReference } from "../swarm/plan-placeholders.ts";
import { shellTextSchema } from "../swarm/subtask.ts";
import type { TemplateStart } from "./api.ts";
import { fillBranch } from "./branch.ts";
import { findFilterFaults } from "./filter-faults.ts";
import { type InputValue, inputsSchema, resolveInputs, typeOf } from "./inputs.ts";
import { findReportFaults, reportSchema } from "./report.ts";
import { findPlaceholderFaults } from "./rules.ts";
import { fillSubtasks, type Readers, withListInputs } from "./subtasks.ts";
import { filledPathsIn, fillSetting, hasUnfilledBraces, valueAt, valuesOf } from "./text.ts";
import { triggersSchema } from "./trigger.ts";

const DESCRIPTION_BYTES = 16_384;
const CONCURRENCY_BYTES = 1024;

const templateFields = {
  on: triggersSchema.prefault({}).describe("The events that start it."),
  inputs: inputsSchema
    .default({})
    .describe("The values that it takes, by name. Texts read them as `{{ inputs.NAME }}`."),
  concurrency: z
    .string()
    .min(1)
    .max(256)
    .nullish()
    .describe("A key. A newer swarm with the same key cancels the older."),
  max_starts_per_hour: z
    .int32()
    .positive()
    .default(20)
    .describe("The most starts in an hour, by triggers and the API together."),
  report: reportSchema.prefault({}).describe("What is shown on the forge."),
};
export const TEMPLATE_KEYS: readonly string[] = Object.keys(templateFields);

const shapeSchema = planSchema.extend(templateFields);
export type Template = z.output<typeof shapeSchema>;

export const templateSchema = shapeSchema.superRefine(
  (template, context) => {
    for (const fault of findFaults(template)) context.addIssue({ code: "custom", ...fault });
  },
  { when: ({ issues }) => issues.length === 0 },
);

/**
 * A template that is deployed already. The release that took it has judged it, and may have allowed more than this
 * one does: until 0.2.0 a blank `verify` meant none, and a placeholder that nothing fills could be text.
 */
export const storedTemplateSchema = shapeSchema.extend({
  verify: shellTextSchema.transform((command) => (command.trim() ? command : null)).nullish(),
});

interface TemplateValues {
  event?: unknown;
  inputs?: TemplateStart["inputs"];
  /** Used where the template names none. */
  repo?: Plan["repo"];
}

export interface Expansion {
  plan: Plan;
  concurrency: string | null;
}

/** The plan for one start. The same values always give the same plan, which is how a repeated start is recognised. */
export function expandTemplate(template: Template, { event, inputs = {}, repo }: TemplateValues): Checked<Expansion> {
  const { on, inputs: declared, concurrency, max_starts_per_hour, report, ...plan } = template;
  const resolved = resolveInputs(plan.literal ? declared : readEscapes(declared), inputs);
  if (!resolved.ok) return resolved;
  const scope = { event: event ?? {}, inputs: resolved.value };
  const readers = { exact: valuesOf(scope, false), prompt: valuesOf(scope, true) };
  const filled = plan.literal ? ({ ok: true, value: plan } as const) : fillPlan(plan, resolved.value, readers);
  if (!filled.ok) return filled;
  const parsed = parsePlan({
    ...filled.value,
    repo: filled.value.repo ?? repo,
    budget: budgetOrDefault(plan),
  });
  if (!parsed.ok) return parsed;
  const isKeyed = concurrency && !lacksField(concurrency, event);
  const key = isKeyed ? fillSetting(concurrency, readers.exact, CONCURRENCY_BYTES) : null;
  return { ok: true, value: { plan: asLiteral(parsed.value), concurrency: key || null } };
}

/** Without one of its fields, or with braces that nothing fills, a key would be the same for events that have nothing to do with each other. */
function lacksField(key: string, event: unknown): boolean {
  if (hasUnfilledBraces(key)) return true;
  return filledPathsIn(key).some((path) => path.startsWith("event") && (valueAt({ event }, path) ?? "") === "");
}

function fillPlan(
  { subtasks, ...settings }: Plan,
  inputs: Record<string, InputValue>,
  readers: Readers,
): Checked<Plan> {
  const filled = fillSubtasks(subtasks, inputs, readers);
  if (!filled.ok) return filled;
  const { name, description, goal, publish } = settings;
  const value = {
    ...readEscapes(settings),
    name: tidyName(fillSetting(name ?? "", readers.exact, NAME_BYTES)),
    description: description && fillSetting(description, readers.exact, DESCRIPTION_BYTES),
    goal: goal && fillSetting(goal, readers.prompt, LIMITS.goalBytes),
    ...(publish?.branch && { publish: { ...publish, branch: fillBranch(publish.branch, readers.exact) } }),
    subtasks: filled.value,
  };
  return { ok: true, value };
}

const SAMPLES = { string: "text", number: 1, boolean: true, list: ["item"] };

/** Ends with a rehearsal, in which whatever only a start can bring is made up. */
function findFaults(template: Template): PlaceholderFault[] {
  const required = Object.entries(template.inputs).filter(([, input]) => input.default === undefined);
  const isTriggered = Object.values(template.on).some(Boolean);
  const faults = [
    ...findFilterFaults(template.on),
    ...findPlaceholderFaults(template),
    ...findReportFaults(template.report, template.subtasks),
    ...(isTriggered ? required : []).map(([name]) => ({
      path: ["inputs", name],
      message: "Needs a `default`, because a trigger gives no inputs",
    })),
  ];
  if (template.sandbox === false && FORGE_NAMES.some((forge) => template.on[forge])) {
    faults.push({ path: ["sandbox"], message: alwaysConfined("that a forge's event starts") });
  }
  if (faults.length > 0) return faults;
  // A list that is empty by default would leave its subtask untried.
  const emptyLists = Object.entries(template.inputs).filter(
    ([, input]) => Array.isArray(input.default) && input.default.length === 0,
  );
  const madeUp = [...required, ...emptyLists];
  const inputs = Object.fromEntries(madeUp.map(([name, input]) => [name, SAMPLES[typeOf(input)]]));
  const defaults = Object.entries(template.inputs).map(([name, input]) => [name, input.default]);
  const subtasks = withListInputs(template.subtasks, { ...Object.fromEntries(defaults), ...inputs });
  const referenceFault = findKeyFault(subtasks) ?? findWrongReference({ subtasks, literal: template.literal });
  if (referenceFault) return [referenceFault];
  const expanded = expandTemplate(template, { inputs, repo: { url: "/repository" } });
  const planned = expanded.ok
    ? planSubtasks(expanded.value.plan, () => ({ max_steps: null, needs_worktree: null }))
    : expanded;
  return planned.ok ? [] : [{ path: [], message: planned.detail }];
}
