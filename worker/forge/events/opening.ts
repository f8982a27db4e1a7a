// An issue that is opened with a label or an assignee comes as several events: `opened`, and one for each of those.
import type { Payload } from "../../../schema/templates/deliveries.ts";
import { type ForgeEvent, readForgeEvent } from "./payload.ts";

const ECHOES = new Set(["labeled", "assigned", "milestoned", "typed", "review_requested"]);
/** The forge sets each of them a moment after it has made the issue. */
const MOMENT_MS = 10_000;

const OPENING_ACTIONS = new Map([
  ["issues", "opened"],
  ["pull_request", "opened"],
  ["discussion", "created"],
]);

/** The event that opened the issue, pull request or discussion, if `event` is that or is part of the same act. */
export function openingOf(event: ForgeEvent): ForgeEvent | null {
  const action = OPENING_ACTIONS.get(event.name);
  const key = event.name === "issues" ? "issue" : event.name === "discussion" ? "discussion" : "pull_request";
  const thread = event[key];
  if (!action || !thread?.created_at) return null;
  const age = Date.parse(thread.updated_at ?? "") - Date.parse(thread.created_at);
  const isEcho = ECHOES.has(event.action ?? "") && event.sender?.login === thread.user?.login && age <= MOMENT_MS;
  if (event.action !== action && !isEcho) return null;
  const { number, sender, repository, [key]: written }: Payload = event.payload;
  const whenNew = Object.assign({}, written, { updated_at: thread.created_at });
  return readForgeEvent(event.name, { action, number, sender, repository, [key]: whenNew });
}
