import { Command, InvalidArgumentError } from "commander";
import type { Client } from "../../client/client.ts";
import { ApiError } from "../../client/errors.ts";
import { plural } from "../../schema/format.ts";
import { ATTEMPT_REF_PREFIX } from "../../schema/git.ts";
import { DAY_MS } from "../../schema/time.ts";
import { clientFromEnv } from "../client.ts";
import { table } from "../columns.ts";
import { findOnlyCopies, type Published, publishedBy } from "../prune/only-copies.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

interface Flags {
  repo: string;
  olderThan?: number;
  unknown?: string[];
  dryRun: boolean;
  json: boolean;
}

const REASONS = {
  old: "it ended long enough ago",
  named: "it was named",
  unmerged: "this work is in no branch: to remove it all the same, run `swarmdex prune SWARM`",
  running: "it is running",
  retryable: "it is within the server's retention period, in which it can be retried",
  local: "it is a local run that is still kept, and can be taken up again",
  recent: "it ended too recently",
  unknown: "no server knows it: if it is over, run `swarmdex prune SWARM`",
};
type Reason = keyof typeof REASONS;

const REMOVED_FOR: readonly Reason[] = ["old", "named"];

const DEFAULT_DAYS = 30;
const SWARMS_AT_ONCE = 8;
const ANSWER_WAIT_MS = 60_000;

function days(text: string): number {
  if (/^\d+(?:\.\d+)?d?$/.test(text)) return Number.parseFloat(text);
  throw new InvalidArgumentError("Expected a number of days.");
}

/** Asked for events after its last, a swarm that can be retried has none. An expired one repeats its end, unnumbered. */
async function hasExpired(client: Client, swarm: string): Promise<boolean> {
  const events = client.events(swarm, String(Number.MAX_SAFE_INTEGER), AbortSignal.timeout(ANSWER_WAIT_MS));
  for await (const { id } of events) return id === undefined;
  return false;
}

interface Verdict {
  reason: Reason;
  published: Published | null;
}

const KEPT_LOCALLY: Verdict = { reason: "local", published: null };

/** Git keeps no date for a ref, and a new one can hold an old commit. So the age is the swarm's, from the server. */
async function judge(client: Client | null, id: string, olderThanDays: number, isNamed: boolean): Promise<Verdict> {
  const swarm = await client?.overview(id).catch((error: unknown) => {
    if (error instanceof ApiError && error.code === "unknown_swarm") return null;
    throw error;
  });
  const verdict = (reason: Reason): Verdict => ({ reason, published: swarm ? publishedBy(swarm) : null });
  if (!client || !swarm) return verdict(isNamed ? "named" : "unknown");
  if (!swarm.completed_at) return verdict("running");
  if (!(await hasExpired(client, id))) return verdict("retryable");
  if (Date.now() - Date.parse(swarm.completed_at) < olderThanDays * DAY_MS) return verdict("recent");
  return verdict(isNamed ? "named" : "old");
}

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

async function prune(chosen: string[], flags: Flags): Promise<void> {
  const [{ Git }, { Remote }, { default: PQueue }, { unfinishedLocalSwarms }] = await Promise.all([
    import("../../runner/git/git.ts"),
    import("../../runner/git/remote.ts"),
    import("p-queue"),
    import("../prune/local-runs.ts"),
  ]);
  const client = process.env.SWARMDEX_URL ? clientFromEnv() : null;
  const git = new Git(process.cwd());
  if ((await git.ask(["rev-parse", "--git-dir"])).exitCode !== 0) {
    throw new UserError("Run this inside a clone of the repository to prune");
  }
  const remote = new Remote(git, flags.repo);
  const refsBySwarm = groupBySwarm(await remote.list([`${ATTEMPT_REF_PREFIX}*`]));
  for (const swarm of chosen) if (!refsBySwarm.has(swarm)) say(`note: there is no ref of the swarm ${swarm}`);
  const named = new Set([...chosen, ...(flags.unknown ?? [])]);
  const olderThan = flags.olderThan ?? (chosen.length > 0 ? 0 : DEFAULT_DAYS);
  const wanted = [...refsBySwarm].filter(([swarm]) => chosen.length === 0 || named.has(swarm));
  const local = await unfinishedLocalSwarms();
  const judged = await new PQueue({ concurrency: SWARMS_AT_ONCE }).addAll(
    wanted.map(([swarm, refs]) => async () => ({
      swarm,
      refs,
      ...(local.has(swarm) ? KEPT_LOCALLY : await judge(client, swarm, olderThan, named.has(swarm))),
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

export const pruneCommand: Command = new Command("prune")
  .description("remove the attempt refs of old swarms from a repository, but for work that is in no branch")
  .argument("[swarm...]", "only these swarms, and also their work that is in no branch")
  .option("--repo <remote>", "a remote's name or URL, or . for the refs of local runs", "origin")
  .option("--older-than <days>", `days since the swarm ended (${DEFAULT_DAYS}, or 0 with swarms as arguments)`, days)
  .option(
    "--unknown <swarm...>",
    "swarms that are over and that the server does not know, such as completed local runs",
  )
  .option("--dry-run", "show what would be removed, and remove nothing", false)
  .option("--json", "print the removed and kept refs as JSON", false)
  .action(prune);
