// Where a swarm that no forge started opens its pull request.
import { commitSchema } from "../../schema/git.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import { DEFAULT_BRANCH, type Destination, destinationFields, type Source } from "../../schema/swarm/source.ts";
import type { Template } from "../../schema/templates/template.ts";
import type { Env } from "../env.ts";
import { findHosted } from "../forge/registry.ts";

type Repo = NonNullable<Plan["repo"]>;

/** The branch that the swarm starts from. Work on a tag or a commit is offered to the default branch. */
function baseOf({ ref, branch }: Repo): string {
  const name = ref?.replace(/^refs\/heads\//, "");
  if (!name || name === branch) return DEFAULT_BRANCH;
  return name.startsWith("refs/") || commitSchema.safeParse(name).success ? DEFAULT_BRANCH : name;
}

/** Asks the forge nothing, so that its outage stops no start. */
export function destinationFor(env: Env, { report }: Pick<Template, "report">, { repo }: Plan): Destination | null {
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

/** A plan that is no template has a source only if it asks for a pull request that a forge can give. */
export function sourceOfPlan(env: Env, plan: Plan): Source | null {
  const report = { comment: false, status: true, pull_request: plan.report?.pull_request ?? false };
  const destination = destinationFor(env, { report }, plan);
  return destination && { template: null, trigger: "api", delivery: null, ...destinationFields(destination) };
}
