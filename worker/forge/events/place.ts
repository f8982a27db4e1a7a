// The code that an event's swarm starts from, and the branch that its work is offered to.
import { BRANCH_PREFIX, branchRef } from "../../../schema/git.ts";
import type { Checked } from "../../../schema/swarm/plan.ts";
import { branchOf, type ForgeEvent } from "./payload.ts";

export interface Place {
  ref: string | undefined;
  /** Set where `ref` is the commit that the event is about. */
  sha?: string | undefined;
  base: string | undefined;
  /** An earlier swarm's branch that this one continues. */
  branch?: string | undefined;
}

const no = (detail: string): Checked<Place> => ({ ok: false, detail });
const at = (value: Place): Checked<Place> => ({ ok: true, value });
const FORK = "The code comes from a fork, and a fork's code is never run";

function placeOfPullRequest(event: ForgeEvent): Checked<Place> {
  const { head, base, state, merged, merge_commit_sha } = event.pull_request ?? {};
  // A fork that has been deleted has no `repo`.
  if (!head?.repo?.full_name || head.repo.full_name !== event.repository?.full_name) return no(FORK);
  if (merged && merge_commit_sha) return at({ ref: merge_commit_sha, sha: merge_commit_sha, base: base?.ref });
  if (state === "closed" && event.action !== "closed") return no("The pull request is closed");
  const commit = { ref: head.sha ?? (head.ref && branchRef(head.ref)), sha: head.sha };
  const isOwn = head.ref?.startsWith(BRANCH_PREFIX);
  return at(isOwn ? { ...commit, base: base?.ref, branch: head.ref } : { ...commit, base: head.ref });
}

export function placeOf(event: ForgeEvent): Checked<Place> {
  if (event.pull_request) return placeOfPullRequest(event);
  const main = event.repository?.default_branch;
  const base = branchOf(event) ?? main;
  if (event.name === "delete" || event.deleted || /^0+$/.test(event.after ?? "")) {
    return no("The branch or tag was deleted");
  }
  if (event.name === "push") {
    // For an annotated tag, `after` is the tag and not its commit.
    const sha = event.ref?.startsWith("refs/tags/") ? (event.head_commit?.id ?? event.after) : event.after;
    return at({ ref: sha ?? event.ref, sha, base });
  }
  if (event.merge_group) {
    // Work on this commit is offered nowhere: it would bring the queue's pull requests along, past the queue.
    const sha = event.merge_group.head_sha;
    return sha ? at({ ref: sha, sha, base: undefined }) : no("The merge group names no commit");
  }
  if (event.workflow_run) {
    const { head_repository, head_sha } = event.workflow_run;
    return head_repository?.full_name === event.repository?.full_name ? at({ ref: head_sha, base }) : no(FORK);
  }
  if (event.name === "create" && event.ref) {
    // This event alone gives a short name.
    return at({ ref: event.ref_type === "tag" ? `refs/tags/${event.ref}` : branchRef(event.ref), base });
  }
  if (event.name === "workflow_dispatch") return at({ ref: event.ref, base });
  if (event.release?.tag_name && !event.release.draft) return at({ ref: `refs/tags/${event.release.tag_name}`, base });
  // Checks, statuses and comments on commits name a commit without saying whether it is a fork's.
  return at({ ref: main && branchRef(main), base: main });
}
