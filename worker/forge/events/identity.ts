import type { Payload } from "../../../schema/templates/deliveries.ts";
import type { ForgeEvent, Writing } from "./payload.ts";

/** Two of these may be the same byte for byte. Only an App receives them, so each comes under one id. */
const DISPATCHES = new Set(["repository_dispatch", "workflow_dispatch"]);

function version(writing: Writing | undefined): unknown {
  return writing && [writing.id, writing.number, writing.updated_at, writing.state, writing.title, writing.body];
}

function sortKeys(_: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * Text that is equal for two deliveries of one event, and differs between events. The delivery id will not do, nor the
 * body: a repository's hook and an App's each get their own, with `installation` and counters that move.
 */
export function identifyEvent(event: ForgeEvent, payload: Payload, deliveryId: string | null): string {
  const common = [event.name, event.action, event.repository?.full_name, event.sender?.login];
  const remark = event.comment ?? event.review;
  if (remark) {
    // Not every forge gives a review an id.
    const which = remark.id ?? [event.pull_request?.number, remark];
    return JSON.stringify([common, event.action === "edited" ? version(remark) : which]);
  }
  if (event.name === "push") {
    return JSON.stringify([common, event.ref, event.before, event.after, event.repository?.pushed_at]);
  }
  const { installation, organization, enterprise, repository, sender, issue, pull_request, discussion, ...rest } =
    payload;
  const threads = [event.issue, event.pull_request, event.discussion].map(version);
  const id = DISPATCHES.has(event.name) ? deliveryId : null;
  return JSON.stringify([common, threads, event.pull_request?.head?.sha, rest, id], sortKeys);
}
