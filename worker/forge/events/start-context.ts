// From a GitHub event that a template's filters let through, to what its swarm is given.

import { findRepository } from "../../../schema/repository-match.ts";
import type { Checked, Plan } from "../../../schema/swarm/plan.ts";
import type { ForgeTarget } from "../../../schema/swarm/source.ts";
import type { Payload } from "../../../schema/templates/deliveries.ts";
import type { Template } from "../../../schema/templates/template.ts";
import type { Env } from "../../env.ts";
import { GithubClient, hasGithubCredentials } from "../github/client.ts";
import { readDiff, readPullRequest, readReviews } from "../github/lookup.ts";
import type { AskPermission, Permissions } from "../github/permission.ts";
import { allowedBy, whyNoMatch } from "./filter.ts";
import { type ForgeEvent, lacksPullRequest, readForgeEvent } from "./payload.ts";
import { type Place, placeOf } from "./place.ts";
import { whyNotTrusted } from "./senders.ts";

export interface StartContext {
  event: Payload;
  repo: Plan["repo"];
  github: ForgeTarget | null;
}

/** The event's repository on GitHub, where there are credentials to ask with. */
interface Forge {
  github: GithubClient;
  ask: AskPermission;
}

function forgeOf(env: Env, event: ForgeEvent, permissions: Permissions): Forge | null {
  const repository = event.repository?.full_name;
  if (!repository || !hasGithubCredentials(env)) return null;
  const github = new GithubClient(env, { repository, installation: event.installation?.id ?? null });
  return { github, ask: (login) => permissions.of(github, login) };
}

/** The texts of the event's pull request that the template reads. */
async function readTexts({ github, ask }: Forge, template: Template, event: ForgeEvent): Promise<Payload> {
  const number = event.pull_request?.number;
  if (number === undefined) return {};
  const text = JSON.stringify(template);
  const allow = allowedBy(template.on.github ?? [], event);
  return {
    ...(/\bevent\.reviews\b/.test(text) && { reviews: await readReviews(github, number, allow, ask) }),
    ...(/\bevent\.diff\b/.test(text) && { diff: await readDiff(github, number) }),
  };
}

function locate(template: Template, event: ForgeEvent, place: Place): Omit<StartContext, "event"> {
  const { full_name: repository, clone_url } = event.repository ?? {};
  const { repo: own, report } = template;
  const url = own?.url ?? clone_url;
  const isElsewhere = !url || !clone_url || !findRepository([url], clone_url);
  const follows = !isElsewhere && !own?.ref;
  const repo = follows ? { url, ref: place.ref, ...(place.branch && { branch: place.branch }) } : own;
  if (!repository) return { repo, github: null };
  // A template that names another repository or ref does not work on the event's code, so has nothing to offer to it.
  const base = follows && report.pull_request ? place.base : undefined;
  const closes = event.pull_request ? null : (event.issue?.number ?? null);
  const github = {
    repository,
    installation: event.installation?.id ?? null,
    issue: report.comment ? ((event.issue ?? event.pull_request)?.number ?? null) : null,
    sha: report.status ? (place.sha ?? null) : null,
    ...(typeof report.status === "object" && { status_from: report.status }),
    pull_request: base ? { base, closes, status: report.status !== false } : null,
  };
  return { repo, github };
}

/** Throws `ForgeError` if a look-up fails. */
export async function readStartContext(
  env: Env,
  template: Template,
  given: ForgeEvent,
  payload: Payload,
  permissions: Permissions,
): Promise<Checked<StartContext>> {
  const forge = forgeOf(env, given, permissions);
  const filters = template.on.github ?? [];
  const whyNot = async (event: ForgeEvent): Promise<string | null> =>
    whyNoMatch(filters, event) ?? whyNotTrusted(event, allowedBy(filters, event), forge?.ask ?? null);

  // The sender comes first, so that a stranger's comment costs one call.
  const early = placeOf(given);
  if (!early.ok) return early;
  const refusal = await whyNot(given);
  if (refusal !== null) return { ok: false, detail: refusal };

  const completed = { ...payload };
  if (lacksPullRequest(given)) {
    const number = given.issue?.number;
    if (!forge || number === undefined) {
      return { ok: false, detail: "A comment on a pull request needs a look-up: give swarmdex a GitHub token or App" };
    }
    completed.pull_request = await readPullRequest(forge.github, number);
  }
  // With the pull request's branch known, fewer filters may match.
  const event = readForgeEvent(given.name, completed);
  const detail = await whyNot(event);
  if (detail !== null) return { ok: false, detail };
  const place = placeOf(event);
  if (!place.ok) return place;

  const texts = forge && (await readTexts(forge, template, event));
  return { ok: true, value: { event: { ...completed, ...texts }, ...locate(template, event, place.value) } };
}
