// A dry run of an event: what each template would start, with nothing started.
import type { Payload, Trial } from "../../schema/templates/deliveries.ts";
import type { Env } from "../env.ts";
import { Permissions } from "../forge/permissions.ts";
import { previewSwarm } from "../swarm/prepare.ts";
import type { IncomingEvent } from "./arrival.ts";
import { type Candidate, findCandidates, prepareLaunch } from "./decide.ts";
import { readFailure } from "./failure.ts";

type Verdict = Omit<Trial["templates"][number], "template">;

export async function tryEvent(env: Env, arrival: IncomingEvent, payload: Payload): Promise<Trial> {
  const candidates = await findCandidates(env, arrival, payload);
  if (!candidates.ok) return { reason: candidates.detail, templates: [] };
  const permissions = new Permissions();
  const judge = async (candidate: Candidate): Promise<Verdict> => {
    if (candidate.reason !== null) return { reason: candidate.reason, start: null };
    const launch = await prepareLaunch(env, candidate, arrival, payload, permissions);
    if (!launch.ok) return { reason: launch.detail, start: null };
    return { reason: null, start: { ...launch.value, preview: await previewSwarm(env, launch.value.plan) } };
  };
  const templates = [];
  for (const each of candidates.value) {
    const verdict = await judge(each).catch((error: unknown) => ({ reason: readFailure(error).reason, start: null }));
    templates.push({ template: each.name, ...verdict });
  }
  return { reason: null, templates };
}
