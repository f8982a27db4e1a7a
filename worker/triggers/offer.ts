// Where a swarm that no forge started offers its work: in a new pull request, or in the open one of its schedule.
import { branchRef } from "../../schema/git.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import { DEFAULT_BRANCH, type Destination } from "../../schema/swarm/source.ts";
import type { Template } from "../../schema/templates/template.ts";
import type { Env } from "../env.ts";
import { forgeNamed } from "../forge/registry.ts";
import { destinationFor } from "../swarm/destination.ts";

export interface Offer {
  plan: Plan;
  destination: Destination | null;
}

/** A branch that an earlier run published, and the branch that it was offered to. */
export interface Published {
  branch: string;
  base: string;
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
