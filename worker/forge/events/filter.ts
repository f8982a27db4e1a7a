// Whether an event passes a template's filters, and if not, why.
import { globTest, UNREADABLE_GLOB } from "../../../schema/glob.ts";
import { type Match, whyNotMatched } from "../../../schema/templates/match.ts";
import type { ForgeFilter } from "../../../schema/templates/trigger.ts";
import { hasCommand } from "./command.ts";
import { openingOf } from "./opening.ts";
import { branchOf, type ForgeEvent, lacksPullRequest, threadOf, writingOf } from "./payload.ts";
import { whyNotAllowed } from "./senders.ts";

const lower = (text: string): string => text.toLowerCase();

/** A pattern that begins with `!` takes away from the others. */
function matches(patterns: string[], name: string): boolean {
  const wanted = patterns.filter((each) => !each.startsWith("!"));
  const ignore = patterns.filter((each) => each.length > 1 && each.startsWith("!")).map((each) => each.slice(1));
  const fits = (glob: string): boolean => globTest(glob)?.(name) ?? false;
  return (wanted.length > 0 ? wanted : ["**"]).some(fits) && !ignore.some(fits);
}

/** A text counts when it is first written. Its edits, and all that happens to it later, have to be asked for. */
function actionsOf(filter: ForgeFilter, event: ForgeEvent): string[] | undefined {
  if (filter.action) return filter.action;
  if (event.merge_group) return ["checks_requested"];
  return event.comment || event.review || filter.command ? ["created", "submitted", "opened"] : undefined;
}

/** When a label is added or removed it is that label that counts, or every later one would start a swarm too. */
function labelsOf(event: ForgeEvent): string[] {
  return (event.label ? [event.label] : (threadOf(event)?.labels ?? [])).map(({ name }) => lower(name));
}

function targetBranchOf(event: ForgeEvent): string | undefined {
  if (event.pull_request) return event.pull_request.base?.ref;
  if (event.merge_group) return event.merge_group.base_ref?.replace(/^refs\/heads\//, "");
  return branchOf(event) ?? (event.ref ? undefined : event.repository?.default_branch);
}

/** Paths into a pull request wait until it has been looked up. */
function matchSoFar({ match = {} }: ForgeFilter, event: ForgeEvent): Match {
  if (!lacksPullRequest(event)) return match;
  return Object.fromEntries(Object.entries(match).filter(([path]) => !path.startsWith("pull_request.")));
}

function whyNotThis(filter: ForgeFilter, event: ForgeEvent): string | null {
  const { repository, command, label, branch } = filter;
  const actions = actionsOf(filter, event);
  if (actions && !actions.includes(event.action ?? "")) {
    return `The action is ${event.action ?? "missing"}, not ${actions.join(" or ")}`;
  }
  if (repository && !matches(repository.map(lower), lower(event.repository?.full_name ?? ""))) {
    return `The repository is not ${repository.join(" or ")}`;
  }
  if (command && !hasCommand(writingOf(event)?.body ?? "", command)) return `No line begins with ${command}`;
  if (label && !label.some((each) => labelsOf(event).includes(lower(each)))) {
    return `The label is not ${label.join(" or ")}`;
  }
  // Only a template that an earlier release took has such a glob. To pass over it could let in what it leaves out.
  const unreadable = branch?.find((each) => !globTest(each.replace(/^!/, "")));
  if (unreadable) return `The branch ${unreadable} cannot be read. ${UNREADABLE_GLOB}`;
  if (branch && !lacksPullRequest(event) && !matches(branch, targetBranchOf(event) ?? "")) {
    return `The branch is not ${branch.join(" or ")}`;
  }
  return whyNotMatched(matchSoFar(filter, event), event.payload) ?? whyNotAllowed(event, filter.allow);
}

/** `null` if one of the filters lets the event through, as far as its payload tells. Ask again once a pull request has been looked up. */
export function whyNoMatch(filters: readonly ForgeFilter[], event: ForgeEvent): string | null {
  const reasons = filters.filter((each) => each.event.includes(event.name)).map((each) => whyNotThis(each, event));
  return reasons.includes(null) ? null : [...new Set(reasons)].join("; ");
}

/** Whether the event is part of an opening that the filters let through too. The two then start one swarm. */
export function hearsOpening(filters: readonly ForgeFilter[], event: ForgeEvent): boolean {
  const opening = openingOf(event);
  return opening !== null && whyNoMatch(filters, opening) === null;
}

/** Everyone who is allowed by a filter that the event matches. */
export function allowedBy(filters: readonly ForgeFilter[], event: ForgeEvent): string[] {
  return filters.filter((each) => whyNoMatch([each], event) === null).flatMap(({ allow }) => allow);
}
