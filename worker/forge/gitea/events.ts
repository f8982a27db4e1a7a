// Gives Gitea's webhooks the names, actions and payload paths that GitHub's have.
import { z } from "zod";
import type { Payload } from "../../../schema/templates/deliveries.ts";
import type { NamedPayload } from "../forge.ts";
import { translateHead } from "./pull-requests.ts";

/** Gitea has an event for each verdict. Its `pull_request_comment` is a review too. */
const REVIEW_STATES = new Map([
  ["pull_request_approved", "approved"],
  ["pull_request_rejected", "changes_requested"],
  ["pull_request_comment", "commented"],
]);
const ACTIONS = new Map([
  ["pull_request.synchronized", "synchronize"],
  ["release.updated", "edited"],
]);
/** These do not say which label changed, so they get names that no template listens for: see implied-events.ts. */
const LABEL_ACTIONS = ["label_updated", "label_cleared"];
export const LABEL_EVENTS = { issues: "issue_label", pull_request: "pull_request_label" } as const;

/** A draft is a pull request whose title begins with one of these, by Gitea's default settings. */
const DRAFT_TITLE = /^(?:WIP:|\[WIP\])/i;
/** The account that Gitea Actions act as. */
const ACTIONS_USER_ID = -2;
const NO_COMMIT = /^0+$/;

const objectSchema = z.record(z.string(), z.unknown());
const retitledSchema = z.object({
  changes: z.object({ title: z.object({ from: z.string() }) }),
  pull_request: z.object({ draft: z.boolean() }),
});

/** An empty object for a part that is absent. */
export const partOf = (value: unknown): Payload => objectSchema.safeParse(value).data ?? {};

function actionOf({ name, payload }: NamedPayload): unknown {
  const retitled = name === "pull_request" && payload.action === "edited" && retitledSchema.safeParse(payload).data;
  if (retitled && retitled.pull_request.draft !== DRAFT_TITLE.test(retitled.changes.title.from)) {
    return retitled.pull_request.draft ? "converted_to_draft" : "ready_for_review";
  }
  return ACTIONS.get(`${name}.${payload.action}`) ?? payload.action;
}

/** Gitea's has no id, author or time of its own, but submitting it has just changed the pull request. */
function toReview(payload: Payload, state: string): Payload {
  const { updated_at, html_url } = partOf(payload.pull_request);
  return { state, body: partOf(payload.review).content, user: payload.sender, submitted_at: updated_at, html_url };
}

function rename(event: NamedPayload): NamedPayload {
  const { name, payload } = event;
  const state = REVIEW_STATES.get(name);
  if (state) {
    const { requested_reviewer, ...rest } = payload;
    return { name: "pull_request_review", payload: { ...rest, action: "submitted", review: toReview(payload, state) } };
  }
  if ((name === "issues" || name === "pull_request") && LABEL_ACTIONS.includes(String(payload.action))) {
    return { name: LABEL_EVENTS[name], payload };
  }
  if (name === "push") {
    const [created, deleted] = [payload.before, payload.after].map((commit) => NO_COMMIT.test(String(commit)));
    return { name, payload: { created, deleted, compare: payload.compare_url, ...payload } };
  }
  return payload.action === undefined ? event : { name, payload: { ...payload, action: actionOf(event) } };
}

function reshape(given: Payload): Payload {
  const payload = { ...given };
  const owner = partOf(partOf(payload.repository).owner).login;
  if (payload.pull_request) {
    const pull = partOf(payload.pull_request);
    payload.pull_request = { ...pull, head: translateHead(partOf(pull.head)) };
  }
  for (const key of ["issue", "pull_request", "comment", "review"].filter((each) => payload[each])) {
    const writing = partOf(payload[key]);
    // The owner is the only rank that a payload shows.
    const isOwner = owner !== undefined && partOf(writing.user).login === owner;
    payload[key] = { ...writing, author_association: isOwner ? "OWNER" : "NONE" };
  }
  if (payload.sender) {
    const sender = partOf(payload.sender);
    payload.sender = { type: sender.id === ACTIONS_USER_ID ? "Bot" : "User", ...sender };
  }
  return payload;
}

export function translateEvent(event: NamedPayload): NamedPayload {
  const { name, payload } = rename(event);
  return { name, payload: reshape(payload) };
}
