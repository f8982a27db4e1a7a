// What a planner is asked, and how its answer is read.
import { z } from "zod";
import { MASK } from "../mask.ts";
import { describeIssues } from "../problem.ts";
import { fenceFor, messageOf } from "../text.ts";
import { escapePlaceholders } from "./placeholders.ts";
import { type Checked, type FindAgent, type PlannedSubTask, parsePlan, planSubtasks } from "./plan.ts";
import { withItemsLimited, withQuotesEscaped } from "./planner-references.ts";
import { ONE_OUTPUT } from "./subtask.ts";

export const PLANNER_ID = "plan";

/** What a planner may choose from. */
export interface PlannerChoices {
  maxSubtasks: number;
  /** The one command that it may have run as a `check`, which a person wrote. */
  check: string | null;
}

export interface PlannerOffer extends PlannerChoices {
  /** The agents' lines. */
  index: string;
  /** Those of them that can be run only without a worktree, and only with one. */
  onlyReading: readonly string[];
  onlyEditing: readonly string[];
  mayReview: boolean;
  /** Those that no runner takes as a reviewer. */
  notReviewing: readonly string[];
}

function rulesFor({ check, mayReview, notReviewing, onlyReading, onlyEditing }: PlannerOffer): string[] {
  const rules = [
    "Use as few subtasks as the goal needs. Those that do not depend on each other run at once, each in its own copy of the repository, so give them different files.",
    "A subtask starts from the edits of those that it depends on and reads their results. Its instruction must be complete in itself.",
    "Set needs_worktree to true for a subtask that changes files or runs commands, and to false for one that only reads.",
    "All edits are merged and checked at the end. Plan no subtask for that.",
    'If the work hangs on something that must be found out first, let a subtask declare it: "outputs": {"NAME": {"type": "list", "description": "..."}}. The types are string, number, boolean and list. A subtask that depends on it may have {{ outputs.ID.NAME }} in its instruction.',
    'Add "for_each": "{{ outputs.ID.NAME }}" to run a subtask once for each item of a list, with {{ item }} in its instruction. Its items count as subtasks: "max_items" is the most that it takes, by default all that the limit leaves, and a longer list fails.',
    'Add "when" or "unless", each "{{ outputs.ID.NAME }}" and nothing else, to run a subtask only if that output says yes, or no. false, 0 and an empty text or list say no. Its dependents run either way.',
  ];
  if (onlyReading.length > 0) rules.push(`These agents can only read here: ${onlyReading.join(", ")}.`);
  if (onlyEditing.length > 0) rules.push(`These agents need needs_worktree: true here: ${onlyEditing.join(", ")}.`);
  if (mayReview) {
    rules.push(
      'Add "review": "a name from the list" to a subtask whose mistakes would be costly. That agent must approve the work, and a refusal sends it back to its author. Plan no subtask to review or to revise.',
    );
    if (notReviewing.length > 0) rules.push(`These agents cannot review here: ${notReviewing.join(", ")}.`);
  }
  if (check !== null) {
    rules.push(
      'Add "check": true to a subtask that changes files, if the check below should pass on its work without that of the subtasks beside or after it. A failure sends the work back to its author. You cannot give another command.',
    );
  }
  return rules;
}

export function plannerInstruction(goal: string, offer: PlannerOffer): string {
  const { maxSubtasks, check, index } = offer;
  const fence = fenceFor(check ?? "");
  return [
    `Split the goal below into at most ${maxSubtasks} subtasks for other agents. Do none of the work yourself.`,
    rulesFor(offer)
      .map((rule) => `- ${rule}`)
      .join("\n"),
    "You are done once you have a plan. Whatever else your role says of its form, the `result` of your outcome is the text of this JSON and nothing else, with no keys but those named here:",
    '{"subtasks": [{"id": "short-name", "agent": "a name from the list", "instruction": "...", "dependencies": ["other ids"], "needs_worktree": true}]}',
    ...(check === null ? [] : ["## The check", `${fence}\n${check}\n${fence}`]),
    "## Agents",
    index.trimEnd(),
    "## Goal",
    goal,
  ].join("\n\n");
}

/** A planner chooses the work and who does it. Commands, variables, limits and the budget are not its to set. */
const draftSchema = z.strictObject({
  subtasks: z.array(
    z.strictObject({
      id: z
        .unknown()
        .refine((id) => id !== PLANNER_ID, `The id "${PLANNER_ID}" is taken`)
        .optional(),
      name: z.unknown().optional(),
      instruction: z
        .unknown()
        .refine(
          (text) => typeof text !== "string" || !text.includes(MASK),
          `It holds ${MASK}, which a runner puts for a value that it masks, so its agent would be misled. Say it in other words`,
        )
        .optional(),
      agent: z.unknown().optional(),
      specialty: z.unknown().optional(),
      dependencies: z.unknown().optional(),
      needs_worktree: z.unknown().optional(),
      // Never a command, even for an agent with a shell: a check is not held to the bans that only a runner knows of.
      check: z.boolean("Expected true or false. A plan cannot give a command").nullish(),
      review: z.unknown().optional(),
      outputs: z.unknown().optional(),
      for_each: z.string(`${ONE_OUTPUT}. For a list that you know, write a subtask for each item`).nullish(),
      max_items: z.int().min(1).nullish(),
      when: z.unknown().optional(),
      unless: z.unknown().optional(),
    }),
  ),
});

/** Models put words or a code fence around JSON even when told not to. */
function findJson(answer: string): Checked<unknown> {
  const fenced = [...answer.matchAll(/^```(?:json)?[ \t]*\r?\n(.*?)^```/gms)].map(([, body = ""]) => body).reverse();
  let cause = "";
  for (const candidate of [answer, ...fenced, answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1)]) {
    try {
      return { ok: true, value: JSON.parse(candidate) };
    } catch (error) {
      cause = messageOf(error);
    }
  }
  return { ok: false, detail: `The answer holds no valid JSON: ${cause}` };
}

/** A planner's subtasks, through the same checks as a written plan's. */
export function readPlannerAnswer(
  answer: string,
  { maxSubtasks, check }: PlannerChoices,
  findAgent: FindAgent,
  now: Date,
): Checked<PlannedSubTask[]> {
  const json = findJson(answer);
  if (!json.ok) return json;
  const draft = draftSchema.safeParse(Array.isArray(json.value) ? { subtasks: json.value } : json.value);
  if (!draft.success) return { ok: false, detail: describeIssues(draft.error) };
  const limited = withItemsLimited(draft.data.subtasks, maxSubtasks);
  if (!limited.ok) return limited;
  if (check === null && draft.data.subtasks.some((subtask) => subtask.check)) {
    return { ok: false, detail: "This swarm has no check to offer. Leave `check` out" };
  }
  // The check's own escapes were read when the swarm was submitted.
  const command = check && escapePlaceholders(check, () => true);
  const subtasks = withQuotesEscaped(limited.value).map((each) => ({ ...each, check: each.check ? command : null }));
  const plan = parsePlan({ subtasks });
  return plan.ok ? planSubtasks(plan.value, findAgent, now) : plan;
}
