import { randomUUID } from "node:crypto";
import pRetry from "p-retry";
import type { Client } from "../../client/client.ts";
import { ApiError, isTransient } from "../../client/errors.ts";
import { plural } from "../../schema/format.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import type { Preview, Swarm, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { awaitsAnswer, awaitsApproval } from "../../schema/swarm/wording.ts";
import type { TemplateStart } from "../../schema/templates/api.ts";
import { oneLine } from "../../schema/text.ts";
import { orLostReader } from "../interrupt.ts";
import { isPersonAtTerminal } from "../read-text.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import { describeHeldList } from "./approval.ts";
import { Board } from "./board.ts";
import { printAgentResult } from "./delegate.ts";
import { type FollowOptions, follow } from "./follow.ts";
import { liveProgress } from "./live-progress.ts";
import { PersonPrompts } from "./person-prompts.ts";
import { describePreview, describePrompt } from "./preview.ts";
import { plainProgress, waitingLines } from "./progress.ts";
import { announceQuestions, describeOpenQuestion, waitsOnlyForDailyCap, waitsOnlyForPerson } from "./questions.ts";
import { describeNextSteps, describeOutcome } from "./report.ts";
import { withSavedWork } from "./saved-work.ts";

export interface RunOptions extends FollowOptions {
  json: boolean;
  dryRun: boolean;
  /** Submit it, and do not follow it. */
  detach?: boolean;
  /** In a dry run: the subtask whose prompts to print. */
  prompt?: string;
  /** The swarm is one task for this agent, and stdout is for its result. */
  agent?: string;
  /** Stop once a goal's plan is made, and print it. */
  planOnly?: boolean;
  /** The `repo` is the commit that the command stands on, which a printed plan should not be tied to. */
  repoIsImplied?: boolean;
  /** Nothing goes on with the swarm once this command has ended. */
  isLocal?: boolean;
}

/** A template that the server has, and expands. */
export interface NamedStart {
  template: string;
  project: string | undefined;
  body: TemplateStart;
}

/** EX_TEMPFAIL of sysexits.h. */
const EXIT_NEEDS_PERSON = 75;
const SUBMIT_PATIENCE = { retries: Number.POSITIVE_INFINITY, maxRetryTime: 30_000, minTimeout: 500, maxTimeout: 500 };

/** A run starts with this, so a token that could submit a swarm but not follow it is stopped here. */
function askForPreview(client: Client, plan: Plan | NamedStart, prompt: string | undefined): Promise<Preview> {
  if (!("template" in plan)) return client.preview(plan, { prompt });
  return client.previewTemplate(plan.template, { ...plan.body, project: plan.project, prompt });
}

function explainScopes(error: unknown): never {
  if (!(error instanceof ApiError && error.code === "forbidden")) throw error;
  throw new UserError(`${error.message}. Running a swarm takes "submit", and "read" to preview and follow it`);
}

/** Whether a deployed template neither names a repository nor says `repo: null`. */
export async function leavesRepoOut(client: Client, template: string, project: string | undefined): Promise<boolean> {
  const { definition } = await client.template(template, { project }).catch(explainScopes);
  return definition.repo === undefined;
}

/** The plan as the server would run it. Its warnings are always shown; the rest only in a dry run. */
export async function previewPlan(
  client: Client,
  plan: Plan | NamedStart,
  { json, dryRun, prompt }: RunOptions,
): Promise<Preview> {
  const preview = await askForPreview(client, plan, prompt).catch(explainScopes);
  if (dryRun && json) printJson(preview);
  if (dryRun && !json) print(preview.prompt ? describePrompt(preview.prompt) : describePreview(preview));
  for (const warning of preview.warnings) say(`warning: ${warning}`);
  return preview;
}

export async function runPlan(
  client: Client,
  plan: Plan | NamedStart,
  preview: Preview,
  options: RunOptions,
): Promise<void> {
  const started = await submit(client, plan, options.interrupted);
  const planned = `${plural(started.subtasks.length, "subtask")} in ${plural(started.stages, "stage")}`;
  const size = "goal" in plan && plan.goal ? "planning" : planned;
  say(`${oneLine(started.name)}: ${size} (swarm ${started.id})`);
  if (options.detach) return options.json ? printJson(started) : print(started.id);
  const agents = new Map(preview.subtasks.map(({ id, agent }) => [id, agent]));
  await followToEnd(client, started, agents, options);
}

/** Shows progress, then the outcome, and sets the exit code. `agents` names who runs each subtask. */
export async function followToEnd(
  client: Client,
  started: Swarm,
  agents: Map<string, string | null>,
  options: RunOptions,
): Promise<void> {
  const live = process.stderr.isTTY && process.env.TERM !== "dumb";
  const progress = live ? liveProgress(new Board(started, agents)) : plainProgress(client, started);
  const interrupted = orLostReader(options.interrupted);
  const prompts = isPersonAtTerminal() ? new PersonPrompts(client, progress, interrupted) : null;
  const isPlanned = (swarm: SwarmOverview): boolean => Boolean(options.planOnly) && hasPlan(swarm);
  const isLeftToPerson = (swarm: SwarmOverview): boolean =>
    waitsOnlyForPerson(swarm) && (prompts ? prompts.isAllLeftForLater(swarm) : Boolean(options.isLocal));
  // On a terminal the reason is in view, and the person can choose to wait for midnight.
  const isLeftAtCap = (swarm: SwarmOverview): boolean =>
    Boolean(options.isLocal) && !prompts && waitsOnlyForDailyCap(swarm);
  const isEnough = (swarm: SwarmOverview): boolean =>
    !interrupted.aborted && (isPlanned(swarm) || isLeftToPerson(swarm) || isLeftAtCap(swarm));
  const onQuestions = prompts ? (swarm: SwarmOverview) => prompts.askNext(swarm) : announceQuestions(progress);
  const following = follow(client, started, progress, { ...options, interrupted, onQuestions }, isEnough);
  const swarm = await withSavedWork(client, await following.finally(progress.close));
  if (swarm.status === "running") {
    return isPlanned(swarm) ? handOverPlan(client, swarm, options) : leaveToPerson(swarm, options);
  }
  if (options.agent && !options.json && swarm.status === "completed") return printAgentResult(client, swarm);
  const summary = [await describeOutcome(client, swarm), ...describeNextSteps(swarm)].join("\n\n");
  printSummary(swarm, summary, options);
  if (swarm.status !== "completed") process.exitCode = 1;
}

function printSummary(swarm: Swarm, summary: string, { json, planOnly, agent }: RunOptions): void {
  const isStdoutTaken = json || planOnly || agent;
  if (isStdoutTaken) say(`\n${summary}`);
  else print(`\n${summary}`);
  if (json) printJson(swarm);
}

function leaveToPerson(swarm: Swarm, options: RunOptions): void {
  const isAtCap = waitsOnlyForDailyCap(swarm);
  const state = isAtCap ? "is held by the daily cap" : "waits for a person";
  const headline = [`${oneLine(swarm.name)} ${state} (swarm ${swarm.id})`, ...waitingLines(swarm)].join("\n");
  const resume = isAtCap
    ? [`To go on after midnight UTC, or with a higher SWARMDEX_DAILY_SPEND_USD: swarmdex resume ${swarm.id}`]
    : [];
  const questions = swarm.subtasks.filter(awaitsAnswer).map((each) => describeOpenQuestion(swarm.id, each));
  const lists = swarm.subtasks.filter(awaitsApproval).flatMap((each) => describeHeldList(swarm.id, each));
  printSummary(swarm, [...lists, headline, ...resume, ...questions, ...describeNextSteps(swarm)].join("\n\n"), options);
  process.exitCode = EXIT_NEEDS_PERSON;
}

function hasPlan({ subtasks }: SwarmOverview): boolean {
  return subtasks.some(({ id, status }) => id === PLANNER_ID && status === "completed");
}

async function handOverPlan(client: Client, { id }: Swarm, { json, repoIsImplied }: RunOptions): Promise<void> {
  const { fetchPlan, printPlan } = await import("./saved-plan.ts");
  const plan = await fetchPlan(client, id);
  printPlan(repoIsImplied ? { ...plan, repo: undefined } : plan, json);
  await client.cancel(id);
  say(`Planned ${plural(plan.subtasks.length, "subtask")}, and ran none`);
}

/** The key makes a second try safe when the first one's answer was lost. */
async function submit(client: Client, plan: Plan | NamedStart, interrupted: AbortSignal): Promise<Swarm> {
  if (interrupted.aborted) throw new UserError("Interrupted: nothing was submitted");
  const key = randomUUID();
  const send = (): Promise<Swarm> =>
    "template" in plan
      ? client.startTemplate(plan.template, { ...plan.body, project: plan.project }, key)
      : client.submit(plan, key);
  return pRetry(send, { ...SUBMIT_PATIENCE, shouldRetry: ({ error }) => isTransient(error) && !interrupted.aborted });
}
