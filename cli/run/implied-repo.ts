// The repository of a swarm that names none: the commit that the command stands on.
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Git } from "../../runner/git/git.ts";
import { Remote } from "../../runner/git/remote.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import { commitsOutside } from "../git-history.ts";
import { type Checkout, findCheckout, originUrl } from "../own-repository.ts";
import { say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

const ORIGIN_WAIT_MS = 60_000;
const OTHER_WAYS = "name a repository with --repo, or write `repo: null` for a swarm that needs none";

/** For a local run, whose runner reads the checkout itself. */
export function repoOfCheckout(checkout: Checkout): Plan["repo"] {
  const head = headOf(checkout);
  noteUncommitted(checkout, head);
  return { url: checkout.root, ref: head };
}

/** For a server, whose runners can only reach what has been pushed. Outside a checkout there is none. */
export async function repoAtOrigin(): Promise<Plan["repo"]> {
  const checkout = await findCheckout();
  if (!checkout) return undefined;
  const head = headOf(checkout);
  const url = await originUrl(checkout.root);
  if (!url) {
    throw new UserError(`${checkout.root} has no \`origin\` that runners could clone. Add one, ${OTHER_WAYS}`);
  }
  if (!(await isAtOrigin(new Git(checkout.root), head))) {
    throw new UserError(
      `HEAD (${head.slice(0, 7)}) is not in origin, where runners would look. Push it, ${OTHER_WAYS}`,
    );
  }
  noteUncommitted(checkout, head);
  return { url, ref: head };
}

/** A repository that is named may be a checkout on this machine, whose uncommitted changes are left out too. */
export async function noteUncommittedIn(repo: Plan["repo"]): Promise<void> {
  if (!repo) return;
  const checkout = await checkoutAt(repo.url).catch(() => null);
  if (!checkout?.head) return;
  const start = await new Git(checkout.root).ask(["rev-parse", "--verify", `${repo.ref ?? "HEAD"}^{commit}`]);
  // Nobody expects them on another commit than the one that they were made on.
  if (start.stdout.trim() === checkout.head) noteUncommitted(checkout, checkout.head);
}

/** It throws for a URL of another machine, and for a bare repository. */
async function checkoutAt(url: string): Promise<Checkout | null> {
  const folder = url.startsWith("file:") ? fileURLToPath(url) : url;
  return statSync(folder).isDirectory() ? findCheckout(folder.replace(/\/\.git\/?$/, "")) : null;
}

function headOf({ root, head }: Checkout): string {
  if (!head) throw new UserError(`${root} has no commit yet, and a swarm starts from one`);
  return head;
}

function noteUncommitted({ hasUncommittedChanges }: Checkout, head: string): void {
  if (!hasUncommittedChanges) return;
  say(`note: the swarm starts from commit ${head.slice(0, 7)}, without your uncommitted changes`);
}

async function isAtOrigin(git: Git, head: string): Promise<boolean> {
  const isUnder = async (tips: Iterable<string>): Promise<boolean> =>
    (await commitsOutside(git, [head], tips)).size === 0;
  const origin = new Remote(git, "origin");
  const signal = AbortSignal.timeout(ORIGIN_WAIT_MS);
  try {
    const refs = await origin.list([], signal);
    if (await isUnder(refs.values())) return true;
    // A branch may have moved on from HEAD to commits that this checkout has not seen.
    const branches = [...refs].filter(([ref]) => ref.startsWith("refs/heads/")).map(([, commit]) => commit);
    if (branches.length > 0) await origin.fetch([...new Set(branches)], signal);
    return await isUnder(branches);
  } catch {
    // Runners may have access that this machine lacks, as a CI job does. What it last saw of origin then decides.
    const seen = await git.run(["for-each-ref", "--format=%(objectname)", "refs/remotes/origin/"]);
    return isUnder(seen.match(/\w+/g) ?? []);
  }
}
