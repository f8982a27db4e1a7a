// Where a swarm that no forge started offers its work: in a new pull request, or in the open one of its schedule.
import { branchRef, commitSchema } from "../../schema/git.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import { DEFAULT_BRANCH, type Destination } from "../../schema/swarm/source.ts";
import type { Template } from "../../schema/templates/template.ts";
import type { Env } from "../env.ts";
import { findHosted, forgeNamed } from "../forge/registry.ts";

type Repo = NonNullable<Plan["repo"]>;

export interface Offer {
  plan: Plan;
  destination: Destination | null;
}

/** A branch that an earlier run published, and the branch that it was offered to. */
export interface Published {
  branch: string;
  base: string;
}

/** The branch that the swarm starts from. Work on a tag or a commit is offered to the default branch. */
function baseOf({ ref, branch }: Repo): string {
  const name = ref?.replace(/^refs\/heads\//, "");
  if (!name || name === branch) return DEFAULT_BRANCH;
  return name.startsWith("refs/") || commitSchema.safeParse(name).success ? DEFAULT_BRANCH : name;
}

/** Asks the forge nothing, so that its outage stops no start. */
export function destinationFor(env: Env, { report }: Template, { repo }: Plan): Destination | null {
  const hosted = repo && report.pull_request ? findHosted(env, repo.url) : null;
  if (!repo || !hosted) return null;
  const target = {
    repository: hosted.repository,
    installation: null,
    issue: null,
    sha: null,
    ...(typeof report.status === "object" && { status_from: report.status }),
    pull_request: { base: baseOf(repo), closes: null, status: report.status !== false },
  };
  return { forge: hosted.forge, target };
}

/**
 * If the `earlier` branch has an open pull request, the swarm builds on that branch and reports there.
 * Throws `ForgeError` if the look-up fails.
 */
export async function findOffer(env: Env, template: Template, plan: Plan, earlier: Published | null): Promise<Offer> {
  const destination = destinationFor(env, template, plan);
  const fresh = { plan, destination };
  const { repo } = plan;
  const pullRequest = destination?.target.pull_request;
  // A template that names its branch has said itself what to build on.
  if (!repo || repo.branch || !pullRequest || earlier?.base !== pullRequest.base) return fresh;
  const { branch } = earlier;
  const known = await forgeNamed(destination.forge).open(env, destination.target).findPullRequests(branch);
  const open = known.find(({ isOpen }) => isOpen);
  if (!open) return fresh;
  const target = {
    ...destination.target,
    issue: template.report.comment ? open.number : null,
    pull_request: { ...pullRequest, catch_up: repo.ref ?? DEFAULT_BRANCH },
  };
  return {
    plan: { ...plan, repo: { ...repo, ref: branchRef(branch), branch } },
    destination: { ...destination, target },
  };
}
