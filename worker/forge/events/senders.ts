// Who may start a swarm. It is the sender of an event who counts, never the author of what the event is about.
import { FORGE_TITLES } from "../../../schema/forges.ts";
import { ATTEMPT_REF_PREFIX, BRANCH_PREFIX } from "../../../schema/git.ts";
import { WRITERS } from "../../../schema/templates/trigger.ts";
import type { Forge, Permission } from "../forge.ts";
import { isOwnText } from "../markers.ts";
import type { AskPermission } from "../permissions.ts";
import { admits } from "./allow.ts";
import { branchOf, type ForgeEvent, writingOf } from "./payload.ts";

/** A payload gives the rank of authors only. But only someone with a role in the repository can cause these events. */
const EVENTS_OF_COLLABORATORS = new Set([
  "push",
  "create",
  "release",
  "label",
  "milestone",
  "merge_group",
  "deployment",
  "repository_dispatch",
  "workflow_dispatch",
]);
/** Only someone with a role in the repository can do these to another person's issue or pull request. */
const ACTIONS_OF_COLLABORATORS = new Set([
  "labeled",
  "unlabeled",
  "assigned",
  "unassigned",
  "milestoned",
  "demilestoned",
  "review_requested",
  "closed",
  "reopened",
  "ready_for_review",
  "converted_to_draft",
  "synchronize",
]);
/** Anybody can cause a workflow to run that listens for comments or stars. */
const WORKFLOWS_OF_COLLABORATORS = new Set(["push", "schedule", "workflow_dispatch", "merge_group"]);

/** What swarmdex does to a pull request. A label or a review on it is a person's doing. */
const OWN_ACTIONS = new Set(["opened", "edited", "synchronize"]);

function standingOf(event: ForgeEvent): string {
  const login = event.sender?.login;
  const writing = writingOf(event);
  if (login === undefined) return "anyone";
  if (login === writing?.user?.login) return writing.author_association?.toLowerCase() ?? "anyone";
  if (login === event.repository?.owner?.login) return "owner";
  const run = event.workflow_run?.event;
  const hasRole = writing
    ? ACTIONS_OF_COLLABORATORS.has(event.action ?? "")
    : EVENTS_OF_COLLABORATORS.has(event.name) || WORKFLOWS_OF_COLLABORATORS.has(run ?? "");
  return hasRole ? "collaborator" : "anyone";
}

/** An event from a fork starts nothing, so each of these is a push to the repository itself. */
function isPush({ name, action }: ForgeEvent): boolean {
  return name === "push" || name === "create" || (name === "pull_request" && action === "synchronize");
}

/** The bots among the event's sender and the author of its comment. */
function botsOf(event: ForgeEvent): string[] {
  const users = [event.sender, (event.comment ?? event.review)?.user];
  const bots = users.filter((user) => user?.type === "Bot" || user?.login?.endsWith("[bot]"));
  return bots.map((bot) => bot?.login ?? "");
}

/** `null` too if only a look-up can tell. `whyNotTrusted` has the last word. */
export function whyNotAllowed(event: ForgeEvent, allow: readonly string[]): string | null {
  // No standing admits a bot, since bots that answer each other never stop.
  const bot = botsOf(event).find((login) => !allow.includes(`@${login.toLowerCase()}`));
  if (bot !== undefined) return `It came from the bot ${bot}. To allow it, add "@${bot}" to the filter's \`allow\``;
  if (allow.includes(WRITERS) || admits(allow, event.sender?.login, standingOf(event))) return null;
  return `The event does not show that ${event.sender?.login ?? "its sender"} is allowed (${allow.join(", ")})`;
}

function describeLack(permission: Exclude<Permission, "write">, forge: Forge): string {
  if (permission === "read") return "they can only read or triage it";
  if (permission === "none") return "they have no access to it";
  return `${FORGE_TITLES[forge.name]} knows no such user, or swarmdex's credentials cannot see the repository or the teams that write to it`;
}

/** `ask` is `null` without credentials. A look-up that fails throws. */
export async function whyNotTrusted(
  event: ForgeEvent,
  allow: readonly string[],
  ask: AskPermission | null,
  forge: Forge,
): Promise<string | null> {
  if (!allow.includes(WRITERS)) return whyNotAllowed(event, allow);
  const login = event.sender?.login;
  if (admits(allow, login, standingOf(event)) || isPush(event)) return null;
  const repository = event.repository?.full_name;
  if (!login || !repository) {
    return "The event names no sender or no repository, so write access cannot be asked for. Say who is allowed with `allow`";
  }
  const rule = `${login} is allowed only with write access to ${repository}`;
  const naming = `write \`allow: [${WRITERS}, "@${login}"]\` in the template's filter`;
  if (!ask) {
    return `${rule}. Without credentials, only its owner and whoever pushed are known to have that. To allow more, give swarmdex ${forge.credentialsWanted}, or ${naming}`;
  }
  const permission = await ask(login);
  return permission === "write" ? null : `${rule}, and ${describeLack(permission, forge)}. To allow them, ${naming}`;
}

/** With a person's token swarmdex is no bot to the forge, so its own doings are known by their marks. */
export function whyOwnEvent(event: ForgeEvent): string | null {
  const remark = event.comment ?? event.review;
  if (remark) return isOwnText(remark.body ?? "") ? "The comment is swarmdex's own" : null;
  if (event.pull_request && OWN_ACTIONS.has(event.action ?? "")) {
    const { head, body } = event.pull_request;
    if (head?.ref?.startsWith(BRANCH_PREFIX) || isOwnText(body ?? "")) return "The pull request is swarmdex's own";
  }
  if (branchOf(event)?.startsWith(BRANCH_PREFIX) || event.ref?.startsWith(ATTEMPT_REF_PREFIX)) {
    return "The branch or ref is swarmdex's own";
  }
  return event.name === "status" && event.context?.startsWith("swarmdex") ? "The status is swarmdex's own" : null;
}
