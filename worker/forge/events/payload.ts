// The parts of GitHub's payloads that decide what starts. Shapes differ by event, so a part that does not fit is absent.
import { z } from "zod";
import type { Payload } from "../../../schema/templates/deliveries.ts";

function maybe<Part extends z.ZodType>(part: Part): z.ZodCatch<z.ZodOptional<Part>> {
  return part.optional().catch(undefined);
}

const text = maybe(z.string());
const name = maybe(z.string().max(512));
const count = maybe(z.int());
const flag = maybe(z.boolean());
const user = maybe(z.object({ login: name, type: name }));
const label = z.object({ name: z.string() });
const repositoryName = maybe(z.object({ full_name: name }));
const side = maybe(z.object({ ref: name, sha: name, repo: repositoryName }));

/** What a person writes: an issue, a pull request, a discussion, a comment or a review. */
const writing = z.object({
  id: count,
  number: count,
  title: text,
  body: text,
  state: name,
  user,
  author_association: name,
  labels: maybe(z.array(label)),
  created_at: name,
  updated_at: name,
  submitted_at: name,
});

const eventSchema = z.object({
  action: name,
  sender: user,
  installation: maybe(z.object({ id: z.int() })),
  repository: maybe(
    z.object({ full_name: name, clone_url: name, default_branch: name, owner: user, pushed_at: count }),
  ),
  issue: maybe(writing.extend({ pull_request: maybe(z.object({})) })),
  pull_request: maybe(writing.extend({ head: side, base: side, merged: flag, merge_commit_sha: name })),
  discussion: maybe(writing),
  comment: maybe(writing),
  review: maybe(writing),
  label: maybe(label),
  ref: name,
  ref_type: name,
  before: name,
  after: name,
  deleted: flag,
  head_commit: maybe(z.object({ id: name })),
  context: name,
  release: maybe(z.object({ tag_name: name, draft: flag })),
  workflow_run: maybe(z.object({ event: name, head_branch: name, head_sha: name, head_repository: repositoryName })),
  merge_group: maybe(z.object({ head_sha: name, base_ref: name })),
  workflow_job: maybe(z.object({ head_branch: name })),
  check_suite: maybe(z.object({ head_branch: name })),
  check_run: maybe(z.object({ check_suite: maybe(z.object({ head_branch: name })) })),
});

export type ForgeEvent = z.infer<typeof eventSchema> & {
  name: string;
  /** All of it, for `match`. */
  payload: Payload;
};
export type Writing = z.infer<typeof writing>;

export function readForgeEvent(eventName: string, payload: Payload): ForgeEvent {
  return { ...eventSchema.parse(payload), name: eventName, payload };
}

/** The text that the event is about: a comment, rather than the issue that it is on. */
export function writingOf(event: ForgeEvent): Writing | undefined {
  return event.comment ?? event.review ?? threadOf(event);
}

export function threadOf(event: ForgeEvent): Writing | undefined {
  return event.issue ?? event.pull_request ?? event.discussion;
}

/** A comment on a pull request comes as one on an issue, and says nothing of its branches. */
export function lacksPullRequest(event: ForgeEvent): boolean {
  return event.issue?.pull_request !== undefined && event.pull_request === undefined;
}

/** The branch that was pushed, made or checked. */
export function branchOf(event: ForgeEvent): string | undefined {
  if (event.ref_type) return event.ref_type === "branch" ? event.ref : undefined;
  if (event.ref) return /^refs\/heads\/(.+)/.exec(event.ref)?.[1];
  return (event.workflow_run ?? event.workflow_job ?? event.check_suite ?? event.check_run?.check_suite)?.head_branch;
}

/** When it happened by the forge's clock, which does not promise to deliver in order. */
export function timeOf(event: ForgeEvent): number | null {
  if (event.name === "push") return event.repository?.pushed_at ? event.repository.pushed_at * 1000 : null;
  const { updated_at, submitted_at } = writingOf(event) ?? {};
  return Date.parse(updated_at ?? submitted_at ?? "") || null;
}
