// `swarmdex prune`: removes the refs that attempts left in a repository, and says what it kept and why.
import PQueue from "p-queue";
import { Git } from "../../runner/git/git.ts";
import { Remote } from "../../runner/git/remote.ts";
import { plural } from "../../schema/format.ts";
import { ATTEMPT_REF_PREFIX } from "../../schema/git.ts";
import { clientFromEnv, usesServer } from "../client.ts";
import { table } from "../columns.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import { judge, KEPT_LOCALLY, REASONS, REMOVED_FOR } from "./judge.ts";
import { unfinishedLocalSwarms } from "./local-runs.ts";
import { findOnlyCopies } from "./only-copies.ts";

export interface PruneFlags {
  repo: string;
  /** In days. */
  olderThan: number;
  unknown?: string[];
  dryRun: boolean;
  json: boolean;
}

const SWARMS_AT_ONCE = 8;

/** Each swarm's refs, with their commits. */
function groupBySwarm(listed: ReadonlyMap<string, string>): Map<string, Map<string, string>> {
  const refsBySwarm = new Map<string, Map<string, string>>();
  for (const [ref, commit] of listed) {
    const [, swarm] = /^refs\/swarmdex\/([\w-]+)\/[\w-]+$/.exec(ref) ?? [];
    if (!swarm) continue;
    const refs = refsBySwarm.get(swarm) ?? new Map<string, string>();
    refsBySwarm.set(swarm, refs.set(ref, commit));
  }
  return refsBySwarm;
}

export async function prune(chosen: string[], flags: PruneFlags): Promise<void> {
  const client = usesServer() ? clientFromEnv() : null;
  const git = new Git(process.cwd());
  if ((await git.ask(["rev-parse", "--git-dir"])).exitCode !== 0) {
    throw new UserError("Run this inside a clone of the repository to prune");
  }
  const remote = new Remote(git, flags.repo);
  const refsBySwarm = groupBySwarm(await remote.list([`${ATTEMPT_REF_PREFIX}*`]));
  for (const swarm of chosen) if (!refsBySwarm.has(swarm)) say(`note: there is no ref of the swarm ${swarm}`);
  const rules = { olderThanDays: flags.olderThan, named: chosen, saidToBeOver: flags.unknown ?? [] };
  const mentioned = [...rules.named, ...rules.saidToBeOver];
  const wanted = [...refsBySwarm].filter(([swarm]) => chosen.length === 0 || mentioned.includes(swarm));
  const local = await unfinishedLocalSwarms();
  const judged = await new PQueue({ concurrency: SWARMS_AT_ONCE }).addAll(
    wanted.map(([swarm, refs]) => async () => ({
      swarm,
      refs,
      ...(local.has(swarm) ? KEPT_LOCALLY : await judge(client, swarm, rules)),
    })),
  );

  const old = judged.filter(({ reason }) => reason === "old");
  const onlyCopies = await findOnlyCopies(git, remote, old);
  const swarms = judged
    .flatMap(({ swarm, refs, reason }) => [
      { swarm, refs: [...refs.keys()].filter((ref) => !onlyCopies.has(ref)), reason },
      { swarm, refs: [...refs.keys()].filter((ref) => onlyCopies.has(ref)), reason: "unmerged" as const },
    ])
    .filter(({ refs }) => refs.length > 0);
  const removed = swarms.filter(({ reason }) => REMOVED_FOR.includes(reason));
  const kept = swarms.filter(({ reason }) => !REMOVED_FOR.includes(reason));
  const refs = removed.flatMap((each) => each.refs);
  if (!flags.dryRun) await remote.remove(refs);

  if (flags.json) return printJson({ dry_run: flags.dryRun, removed, kept });
  const verb = flags.dryRun ? "would remove" : "removed";
  const rows = (list: typeof swarms, action: string): string[][] =>
    list.map((each) => [action, each.swarm, plural(each.refs.length, "ref"), REASONS[each.reason]]);
  const total = `${flags.dryRun ? "Would remove" : "Removed"} ${plural(refs.length, "ref")}.`;
  print([...table([...rows(removed, verb), ...rows(kept, "kept")]), total].join("\n"));
}
