// A template is a swarm with inputs and triggers. This checks one, and makes the plan for one start of it.

import { z } from "zod";
import { FORGE_NAMES } from "../forges.ts";
import { formatBytes, LIMITS } from "../limits.ts";
import { alwaysConfined } from "../swarm/confinement.ts";
import { type Copy, makeCopies, NAME_BYTES, readCopy } from "../swarm/for-each.ts";
import { readEscapes } from "../swarm/placeholders.ts";
import { budgetOrDefault, type Checked, type Plan, parsePlan, planSchema, planSubtasks } from "../swarm/plan.ts";
import { asLiteral, type PlaceholderFault } from "../swarm/plan-placeholders.ts";
import { type ParsedSubTaskInput, shellTextSchema } from "../swarm/subtask.ts";
import { needsWorktree } from "../swarm/worktree-rule.ts";
import { jsonBytes, oneLine } from "../text.ts";
import type { TemplateStart } from "./api.ts";
import { fillBranch } from "./branch.ts";
import { findFilterFaults } from "./filter-faults.ts";
import { type InputValue, inputsSchema, resolveInputs, typeOf } from "./inputs.ts";
import { findReportFaults, reportSchema } from "./report.ts";
import { findPlaceholderFaults, listInputOf } from "./rules.ts";
import { fill, filledPathsIn, ownText, type Values, valueAt, valuesOf } from "./text.ts";
import { triggersSchema } from "./trigger.ts";

const DESCRIPTION_BYTES = 16_384;
const CONCURRENCY_BYTES = 1024;
/** Linux refuses to start a process with a variable of 128 KiB. */
const ENV_BYTES = 120 * 1024;

const templateFields = {
  on: triggersSchema.prefault({}),
  inputs: inputsSchema.default({}),
  concurrency: z.string().min(1).max(256).nullish().describe("A newer swarm with this key cancels the older."),
  max_starts_per_hour: z.int32().positive().default(20),
  report: reportSchema.prefault({}),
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
  const key = isKeyed ? fill([concurrency], readers.exact, CONCURRENCY_BYTES)[0] : null;
  return { ok: true, value: { plan: asLiteral(parsed.value), concurrency: key || null } };
}

/** Without one of its fields, a key would be the same for events that have nothing to do with each other. */
function lacksField(key: string, event: unknown): boolean {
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
    name: fillName(name, readers.exact),
    description: description && fill([description], readers.exact, DESCRIPTION_BYTES)[0],
    goal: goal && fill([goal], readers.prompt, LIMITS.goalBytes)[0],
    ...(publish?.branch && { publish: { ...publish, branch: fillBranch(publish.branch, readers.exact) } }),
    subtasks: filled.value,
  };
  return { ok: true, value };
}

interface Readers {
  exact: Values;
  prompt: Values;
}

interface ReadCopy extends Copy {
  /** The item, if its list is written out in the template. Such an item may go anywhere. */
  ownItem: string | null;
  /** With that item in place, and the escapes read. */
  read: ParsedSubTaskInput;
}

function fillSubtasks(
  subtasks: readonly ParsedSubTaskInput[],
  inputs: Record<string, InputValue>,
  readers: Readers,
): Checked<ParsedSubTaskInput[]> {
  const listed = subtasks.map((subtask) => {
    const list = inputs[listInputOf(subtask) ?? ""];
    return { ...subtask, for_each: Array.isArray(list) ? list : readEscapes(subtask.for_each ?? null) };
  });
  const made = makeCopies(listed);
  if (!made.ok) return made;
  // Every list is empty. A plan that still names them makes no subtask, where a plan without any would be refused.
  if (made.value.length === 0) return { ok: true, value: listed };
  const copies: ReadCopy[] = [];
  let room = LIMITS.swarmBytes;
  for (const copy of made.value) {
    const ownItem = Array.isArray(subtasks[copy.origin]?.for_each) ? copy.item : null;
    const read = readCopy({ ...copy, item: ownItem }, false);
    if (!read.ok) return read;
    copies.push({ ...copy, ownItem, read: read.value });
    room -= jsonBytes(read.value);
  }
  const holes = [fillsInstruction, fillsReview, fillsEnv].flatMap((fills) => copies.filter(fills)).length;
  const share = Math.floor(room / Math.max(1, holes));
  const value: ParsedSubTaskInput[] = [];
  for (const copy of copies) {
    const filled = fillSubtask(copy, readers, share);
    const cut = findCutInput(copy, filled, readers);
    if (cut) return { ok: false, detail: cut };
    value.push(filled);
  }
  return { ok: true, value };
}

/** A command would work on part of an input as if it were the whole, and whoever gave it can give less. */
function findCutInput({ subtask, origin }: Copy, filled: ParsedSubTaskInput, readers: Readers): string | null {
  for (const [name, written] of Object.entries(subtask.env ?? {})) {
    const inputs = filledPathsIn(written).filter((path) => path.startsWith("inputs."));
    const cut = inputs.find((path) => !filled.env?.[name]?.includes(readers.exact(path).text));
    if (!cut) continue;
    const limits = `A subtask's env holds at most ${formatBytes(ENV_BYTES)}, and a swarm ${formatBytes(LIMITS.swarmBytes)}`;
    return `subtasks[${origin}].env.${name}: ${cut} does not fit. ${limits}`;
  }
  return null;
}

function takesOutsideText(text: string, ownItem: string | null): boolean {
  return filledPathsIn(text).some((path) => path !== "item" || ownItem === null);
}

function fillsInstruction({ subtask, ownItem }: ReadCopy): boolean {
  return takesOutsideText(subtask.instruction ?? "", ownItem);
}

function reviewInstructionOf({ review }: ParsedSubTaskInput): string {
  return typeof review === "string" ? "" : (review?.instruction ?? "");
}

function fillsReview({ subtask, ownItem }: ReadCopy): boolean {
  return takesOutsideText(reviewInstructionOf(subtask), ownItem);
}

function fillsEnv({ subtask, ownItem }: ReadCopy): boolean {
  return Object.values(subtask.env ?? {}).some((text) => takesOutsideText(text, ownItem));
}

/** Fills each text from what its author wrote, in one pass, so that no value is searched for another. */
function fillSubtask(copy: ReadCopy, readers: Readers, share: number): ParsedSubTaskInput {
  const { subtask, item } = copy;
  const withItem = (values: Values, forPrompt: boolean): Values => {
    const own = valuesOf({ item }, forPrompt);
    return (path) => (path === "item" ? own : values)(path);
  };
  const exact = withItem(readers.exact, false);
  const filled = { ...copy.read, name: fillName(subtask.name, exact) };
  if (subtask.env && fillsEnv(copy)) {
    const values = fill(Object.values(subtask.env), exact, ENV_BYTES, share);
    filled.env = Object.fromEntries(Object.keys(subtask.env).map((name, index) => [name, values[index] ?? ""]));
  }
  if (subtask.instruction && fillsInstruction(copy)) {
    filled.instruction = fill([subtask.instruction], withItem(readers.prompt, true), LIMITS.instructionBytes, share)[0];
    const instruction = ownText(subtask.instruction, copy.ownItem);
    filled.default_worktree ??= needsWorktree({ specialty: filled.specialty ?? null, instruction });
  }
  if (filled.review && typeof filled.review === "object" && fillsReview(copy)) {
    const [instruction] = fill(
      [reviewInstructionOf(subtask)],
      withItem(readers.prompt, true),
      LIMITS.shellBytes,
      share,
    );
    filled.review = { ...filled.review, instruction };
  }
  return filled;
}

function fillName(name: string | null | undefined, values: Values): string | null {
  return oneLine((fill([name ?? ""], values, NAME_BYTES)[0] ?? "").replace(/\p{Cc}/gu, " ")) || null;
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
  const expanded = expandTemplate(template, { inputs, repo: { url: "/repository" } });
  const planned = expanded.ok
    ? planSubtasks(expanded.value.plan, () => ({ max_steps: null, needs_worktree: null }))
    : expanded;
  return planned.ok ? [] : [{ path: [], message: planned.detail }];
}
