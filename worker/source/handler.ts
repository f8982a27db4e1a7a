// Tells the source object of the signed events that may concern a connected layer.
import { isForgeName } from "../../schema/forges.ts";
import { type ForgeEvent, readForgeEvent } from "../forge/events/payload.ts";
import type { DeliveryHandler } from "../triggers/handlers.ts";
import { sources } from "./access.ts";

/** `edited` covers a change of the base branch. */
const PREVIEWED_ACTIONS = new Set(["opened", "reopened", "synchronize", "edited"]);

export const sourceHandler: DeliveryHandler = {
  name: "deploy",
  async handle(env, { arrival, payload }) {
    const forge = arrival.trigger;
    if (!isForgeName(forge)) return null;
    const event = readForgeEvent(arrival.event, payload);
    const change = changeOf(event);
    const repository = event.repository?.full_name;
    if (!change || !repository) return null;
    const installation = event.installation?.id ?? null;
    const layers = await sources(env).changed({ forge, repository, installation, ...change });
    if (layers.length === 0) return null;
    const work = change.pull === null ? "a deploy of" : "a dry run for";
    return { status: "done", reason: `Queued ${work} ${layers.join(", ")}` };
  },
};

function changeOf({ name, action, ref, pull_request }: ForgeEvent): { branch: string; pull: number | null } | null {
  if (name === "push" && ref?.startsWith("refs/heads/")) return { branch: ref.slice("refs/heads/".length), pull: null };
  if (name !== "pull_request" || !PREVIEWED_ACTIONS.has(action ?? "")) return null;
  const branch = pull_request?.base?.ref;
  return branch && pull_request.number ? { branch, pull: pull_request.number } : null;
}
