// GitHub sends an event for each label that changes and each comment on a line. Gitea's webhooks only hint at them,
// so they are read from its API. Two webhooks may imply one event: it comes out the same, and so counts as a repeat.
import { z } from "zod";
import type { NamedPayload } from "../forge.ts";
import type { GiteaClient } from "./client.ts";
import { LABEL_EVENTS, partOf } from "./events.ts";
import { lineOf, listLineComments, listReviews } from "./reviews.ts";

/** How far the time of a change may be from the time that its webhook gives. */
const SLACK_MS = 5000;
const MAX_PAGES = 2;
/** Of one person within that time. Each takes a request. */
const MOST_REVIEWS = 3;

const userSchema = z.object({ login: z.string() });
const labelSchema = z.looseObject({ id: z.int() });
const threadSchema = z.looseObject({ number: z.int(), updated_at: z.string(), labels: z.array(labelSchema).nullish() });
type Thread = z.infer<typeof threadSchema>;

const entrySchema = z.object({
  type: z.string(),
  user: userSchema.nullable(),
  /** Of a label's entry: "1" if it was added. */
  body: z.string(),
  label: labelSchema.nullable(),
  created_at: z.string(),
});
const timelineSchema = z
  .array(entrySchema)
  .nullable()
  .transform((entries) => entries ?? []);

const earliestOf = ({ updated_at }: Thread): number => Date.parse(updated_at) - SLACK_MS;
const latestOf = ({ updated_at }: Thread): number => Date.parse(updated_at) + SLACK_MS;

async function listLabelEvents(gitea: GiteaClient, { name, payload }: NamedPayload): Promise<NamedPayload[]> {
  const [event, key] = name === LABEL_EVENTS.issues ? ["issues", "issue"] : ["pull_request", "pull_request"];
  const thread = threadSchema.safeParse(payload[key]).data;
  if (!thread) return [];
  const query = { since: new Date(earliestOf(thread)).toISOString(), before: new Date(latestOf(thread)).toISOString() };
  const call = { path: `${gitea.repo}/issues/${thread.number}/timeline`, query };
  const events: NamedPayload[] = [];
  for await (const { type, user, body, label, created_at } of gitea.list(call, timelineSchema, MAX_PAGES)) {
    if (type !== "label" || !label || user?.login !== partOf(payload.sender).login) continue;
    const wasAdded = body === "1";
    // The webhook's own list can be from before the change.
    const others = (thread.labels ?? []).filter(({ id }) => id !== label.id);
    const changed = { ...thread, labels: wasAdded ? [...others, label] : others, updated_at: created_at };
    const action = wasAdded ? "labeled" : "unlabeled";
    events.push({ name: event, payload: { ...payload, action, label, [key]: changed } });
  }
  return events;
}

async function listLineEvents(gitea: GiteaClient, { payload }: NamedPayload): Promise<NamedPayload[]> {
  const { review, ...rest } = payload;
  const pull = threadSchema.safeParse(payload.pull_request).data;
  if (!pull) return [];
  const { login } = partOf(payload.sender);
  const reviews = (await listReviews(gitea, pull.number)).filter(({ user, submitted_at, comments_count }) => {
    const time = Date.parse(submitted_at);
    return user?.login === login && comments_count > 0 && time >= earliestOf(pull) && time <= latestOf(pull);
  });
  const events: NamedPayload[] = [];
  for (const each of reviews.slice(0, MOST_REVIEWS)) {
    for (const found of await listLineComments(gitea, pull.number, each)) {
      // Others' replies are listed with the review, and must not pass for the reviewer's words.
      if (found.user?.login !== login) continue;
      const comment = { ...found, line: lineOf(found) };
      events.push({ name: "pull_request_review_comment", payload: { ...rest, action: "created", comment } });
    }
  }
  return events;
}

/** `event` has been translated. */
export function listImpliedEvents(gitea: GiteaClient, event: NamedPayload): Promise<NamedPayload[]> {
  return event.name === "pull_request_review" ? listLineEvents(gitea, event) : listLabelEvents(gitea, event);
}

export function nameImpliedBy(name: string): string | null {
  if (name === LABEL_EVENTS.issues) return "issues";
  if (name === LABEL_EVENTS.pull_request) return "pull_request";
  return name === "pull_request_review" ? "pull_request_review_comment" : null;
}
