// From a forge's event that a template's filters let through, to what its swarm is given.

import { findRepository } from "../../../schema/repository-match.ts";
import type { Checked, Plan } from "../../../schema/swarm/plan.ts";
import type { ForgeTarget } from "../../../schema/swarm/source.ts";
import type { Payload } from "../../../schema/templates/deliveries.ts";
import type { Template } from "../../../schema/templates/template.ts";
import type { Env } from "../../env.ts";
import type { Forge, ForgeRepository } from "../forge.ts";
import type { AskPermission, Permissions } from "../permissions.ts";
import { allowedBy, whyNoMatch } from "./filter.ts";
import { type ForgeEvent, lacksPullRequest, readForgeEvent } from "./payload.ts";
import { type Place, placeOf } from "./place.ts";
import { readReviews } from "./reviews.ts";
import { whyNotTrusted } from "./senders.ts";

const DIFF_BYTES = 150 * 1024;

export interface StartContext {
  event: Payload;
  repo: Plan["repo"];
  target: ForgeTarget | null;
}

/** The event's repository on its forge, where there are credentials to ask with. */
interface LookUps {
  api: ForgeRepository;
  ask: AskPermission;
}

function lookUpsOf(env: Env, forge: Forge, event: ForgeEvent, permissions: Permissions): LookUps | null {
  const repository = event.repository?.full_name;
  if (!repository || !forge.hasCredentials(env)) return null;
  const api = forge.open(env, { repository, installation: event.installation?.id ?? null });
  return { api, ask: (login) => permissions.of(api, login) };
}

/** The texts of the event's pull request that the template reads. */
async function readTexts(
  { api, ask }: LookUps,
  template: Template,
  event: ForgeEvent,
  allow: string[],
): Promise<Payload> {
  const number = event.pull_request?.number;
  if (number === undefined) return {};
  const text = JSON.stringify(template);
  return {
    ...(/\bevent\.reviews\b/.test(text) && { reviews: await readReviews(api, number, allow, ask) }),
    ...(/\bevent\.diff\b/.test(text) && { diff: await api.readDiff(number, DIFF_BYTES) }),
  };
}

function locate(template: Template, event: ForgeEvent, place: Place): Omit<StartContext, "event"> {
  const { full_name: repository, clone_url } = event.repository ?? {};
  const { repo: own, report } = template;
  const url = own?.url ?? clone_url;
  const isElsewhere = !url || !clone_url || !findRepository([url], clone_url);
  const follows = !isElsewhere && !own?.ref;
  const repo = follows ? { url, ref: place.ref, ...(place.branch && { branch: place.branch }) } : own;
  if (!repository) return { repo, target: null };
  // A template that names another repository or ref does not work on the event's code, so has nothing to offer to it.
  const base = follows && report.pull_request ? place.base : undefined;
  const closes = event.pull_request ? null : (event.issue?.number ?? null);
  const target = {
    repository,
    installation: event.installation?.id ?? null,
    issue: report.comment ? ((event.issue ?? event.pull_request)?.number ?? null) : null,
    sha: report.status ? (place.sha ?? null) : null,
    ...(typeof report.status === "object" && { status_from: report.status }),
    pull_request: base ? { base, closes, status: report.status !== false } : null,
  };
  return { repo, target };
}

/** Throws `ForgeError` if a look-up fails. */
export async function readStartContext(
  env: Env,
  forge: Forge,
  template: Template,
  given: ForgeEvent,
  payload: Payload,
  permissions: Permissions,
): Promise<Checked<StartContext>> {
  const lookUps = lookUpsOf(env, forge, given, permissions);
  const filters = template.on[forge.name] ?? [];
  const whyNot = async (event: ForgeEvent): Promise<string | null> =>
    whyNoMatch(filters, event) ?? whyNotTrusted(event, allowedBy(filters, event), lookUps?.ask ?? null, forge);

  // The sender comes first, so that a stranger's comment costs one call.
  const early = placeOf(given);
  if (!early.ok) return early;
  const refusal = await whyNot(given);
  if (refusal !== null) return { ok: false, detail: refusal };

  const completed = { ...payload };
  if (lacksPullRequest(given)) {
    const number = given.issue?.number;
    if (!lookUps || number === undefined) {
      return {
        ok: false,
        detail: `A comment on a pull request needs a look-up: give swarmdex ${forge.credentialsWanted}`,
      };
    }
    completed.pull_request = await lookUps.api.readPullRequest(number);
  }
  // With the pull request's branch known, fewer filters may match.
  const event = readForgeEvent(given.name, completed);
  const detail = await whyNot(event);
  if (detail !== null) return { ok: false, detail };
  const place = placeOf(event);
  if (!place.ok) return place;

  const texts = lookUps && (await readTexts(lookUps, template, event, allowedBy(filters, event)));
  return { ok: true, value: { event: { ...completed, ...texts }, ...locate(template, event, place.value) } };
}
