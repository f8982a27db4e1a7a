// `swarmdex run` without a server: it starts one, with a runner, in a new local run's folder.
import { existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { Client } from "../../client/client.ts";
import { removeFolder } from "../../runner/directory.ts";
import { findAgentExecutor } from "../../runner/executors/registry.ts";
import { SKILL_FILE } from "../../schema/catalog/paths.ts";
import { hasAgent } from "../../schema/swarm/confinement.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import type { Preview } from "../../schema/swarm/swarm.ts";
import { deployDirectory } from "../catalog/deploy-directory.ts";
import { createRun } from "../local/open.ts";
import { pruneRuns } from "../local/prune.ts";
import { startRunServer } from "../local/run-server.ts";
import { findCheckout } from "../own-repository.ts";
import { say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import { deployFallbackPlanner } from "./fallback-planner.ts";
import { repoOfCheckout } from "./implied-repo.ts";
import { type LocalRunnerFlags, runnerSettingsFor } from "./local-runner.ts";
import { checkGraph } from "./plan-file.ts";
import { previewPlan, type RunOptions, runPlan } from "./submit.ts";

type Options = RunOptions & LocalRunnerFlags;

/** Runs a plan on a server and a runner that last as long as this command. Their state stays for the next. */
export async function runLocally(given: Plan, file: string, options: Options): Promise<void> {
  const checkout = await findCheckout();
  const repoIsImplied = given.repo === undefined;
  const plan = repoIsImplied && checkout ? { ...given, repo: repoOfCheckout(checkout) } : given;
  checkGraph(plan, file);
  const unmet = findUnmetNeed(plan);
  if (unmet && !options.dryRun) throw new UserError(`${file}: ${unmet}. Remove it, or set SWARMDEX_URL to a server`);
  if (unmet) say(`warning: ${unmet}`);
  const root = checkout?.root ?? process.cwd();
  if (options.dryRun) return dryRun(plan, root, options);

  // The runner's code loads, and old runs go, while the server starts in its own process.
  const [run, notes] = await Promise.all([createRun(), pruneRuns(), import("../../runner/index.ts")]);
  try {
    for (const note of notes) say(`note: ${note}`);
    const preview = await loadAndPreview(run.client, plan, { root, scratch: run.dir }, options);
    if (!options.planOnly || !isAllAtEdge(preview)) {
      await run.whileUp(run.work(await runnerSettingsFor(plan, preview, options, options.interrupted)));
    }
    await run.whileUp(runPlan(run.client, plan, preview, { ...options, repoIsImplied, isLocal: true }));
  } finally {
    await run.close();
  }
}

/** In a temporary folder, so that it leaves nothing. */
async function dryRun(plan: Plan, root: string, options: Options): Promise<void> {
  const scratch = await mkdtemp(path.join(tmpdir(), "swarmdex-run-"));
  try {
    const server = await startRunServer({ stateDir: path.join(scratch, "server"), isTemporary: true });
    await loadAndPreview(new Client(server.url, server.token), plan, { root, scratch }, options).finally(server.stop);
  } finally {
    await removeFolder(scratch);
  }
}

/** Gives a new server the agents of the checkout at `root`, and a planner if the plan lacks one. */
async function loadAndPreview(
  client: Client,
  plan: Plan,
  { root, scratch }: { root: string; scratch: string },
  options: Options,
): Promise<Preview> {
  const agentNames = hasAgent(plan) ? await deployAgents(client, plan, root) : [];
  const planner = findAgentExecutor(options.executor)?.fallbackPlanner;
  const lacksPlanner = plan.goal && !agentNames.includes("planner") && !agentNames.includes("Plan");
  if (lacksPlanner && planner && !isAllAtEdge(await client.preview(plan))) {
    await deployFallbackPlanner(client, planner, path.join(scratch, "agents"));
  }
  return previewPlan(client, plan, options);
}

function isAllAtEdge({ subtasks }: Preview): boolean {
  return subtasks.every(({ placement }) => placement === "edge");
}

function findUnmetNeed({ pool, subtasks }: Plan): string | null {
  if (pool && pool !== "default") return `The swarm asks for the pool "${pool}", and a local run has no such runners`;
  for (const [position, { id = null, labels }] of subtasks.entries()) {
    const who = id ? `Subtask "${id}"` : `subtasks[${position}]`;
    if (labels?.length) return `${who} asks for the label "${labels[0]}", which the local runner does not have`;
  }
  return null;
}

/** Each folder is a layer, so that both are read and `agents/` wins a name. Returns the names, but for skills'. */
async function deployAgents(client: Client, { user, project }: Plan, root: string): Promise<string[]> {
  const names: string[] = [];
  const layers = [
    { folder: ".claude", parts: ["agents", "skills"], layer: `user:${user ?? "default"}` },
    { folder: "agents", parts: [""], layer: `project:${project ?? "default"}` },
  ];
  for (const { folder, parts, layer } of layers) {
    const dir = path.join(root, folder);
    const folders = parts.filter((part) => existsSync(path.join(dir, part)));
    if (folders.length === 0) continue;
    const { files, withheld } = await deployDirectory(client, dir, { layer, folders, allowEmpty: true, replace: true });
    for (const { message } of withheld) say(`warning: ${folder}/ was not loaded. ${message}`);
    for (const { status, path: file, name, message } of files) {
      if (status === "refused") say(`warning: ${folder}/${file} was refused: ${message}`);
      if (status === "repaired") say(`note: ${folder}/${file}: ${message}`);
      if (status !== "refused" && name && path.basename(file) !== SKILL_FILE) names.push(name);
    }
  }
  return names;
}
