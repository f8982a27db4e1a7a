// Finds the parts of a template's filters that no event could ever match.
import { ACTIONS_OF_EVENT, EVENT_NAMES, hasLabels, hasText } from "../event-names.ts";
import { FORGE_EVENTS, FORGE_NAMES, FORGE_TITLES, type ForgeName } from "../forges.ts";
import { globTest, UNREADABLE_GLOB } from "../glob.ts";
import { nearestName } from "../near-miss.ts";
import type { PlaceholderFault } from "../swarm/placeholders.ts";
import type { Match } from "./match.ts";
import type { ForgeFilter, Triggers } from "./trigger.ts";

type Path = PlaceholderFault["path"];
/** Where a key of a filter stands, and what is wrong with it, if anything. */
type Verdict = [key: Path, message: string | null];

const SPLIT = "Give it a filter of its own";
/** Names that people know from elsewhere, where the nearest spelling would mislead. */
const MEANT_EVENTS = new Map([
  ["comment", "issue_comment"],
  ["merge_request", "pull_request"],
  ["pr", "pull_request"],
  ["pull_request_comment", "issue_comment"],
  ["pull_request_target", "pull_request"],
  ["tag", "create"],
]);

const didYouMean = (name: string): string => ` (did you mean "${name}"?)`;

export function findFilterFaults(on: Triggers): PlaceholderFault[] {
  const verdicts = within(["on", "webhook"], judgeMatch(on.webhook?.match));
  for (const forge of FORGE_NAMES) {
    const filters = on[forge] ?? [];
    for (const [position, filter] of filters.entries()) {
      // A single filter is seldom written as a list.
      const place = filters.length > 1 ? ["on", forge, position] : ["on", forge];
      verdicts.push(...within(place, judgeFilter(forge, filter)));
    }
  }
  return verdicts.flatMap(([path, message]) => (message === null ? [] : [{ path, message }]));
}

function within(place: Path, verdicts: Verdict[]): Verdict[] {
  return verdicts.map(([key, message]) => [[...place, ...key], message]);
}

function judgeEach(
  key: Path,
  values: readonly string[] | undefined,
  judge: (value: string) => string | null,
): Verdict[] {
  return (values ?? []).map((value) => [key, judgeQuotes(value) ?? judge(value)]);
}

function judgeFilter(forge: ForgeName, filter: ForgeFilter): Verdict[] {
  const { event, action, label, branch, repository, command, match = {} } = filter;
  const misspelt = [
    ...judgeEach(["event"], event, (name) => judgeEvent(forge, name)),
    ...judgeEach(["action"], action, (name) => judgeAction(name, event)),
    ...judgeEach(["label"], label, () => null),
    ...judgeEach(["command"], command ? [command] : [], () => null),
    ...judgeEach(["branch"], branch, (glob) => judgeBranch(glob, branch ?? [])),
    ...judgeEach(["repository"], repository, judgeRepository),
    ...Object.keys(match).map((path): Verdict => [["match", path], judgePath(path)]),
    ...judgeMatch(match),
  ];
  if (misspelt.some(([, message]) => message !== null)) return misspelt;
  return judgeEach(["event"], event, (name) => judgeFit(name, filter));
}

function judgeMatch(match: Match | undefined): Verdict[] {
  return Object.entries(match ?? {}).flatMap(([path, values]) =>
    judgeEach(["match", path], values.map(String), () => null),
  );
}

/** Word processors and chat programs put these in place of straight quotes, and YAML takes them for letters. */
function judgeQuotes(value: string): string | null {
  const [, inner] = /^[“”„‘’‚«»](.*)[“”‘’«»]$/s.exec(value) ?? [];
  return inner === undefined ? null : `The curly quotes would be part of the value. Write ${JSON.stringify(inner)}`;
}

function judgeEvent(forge: ForgeName, name: string): string | null {
  if (name === "ping" || name === "delete") return `A ${name} event never starts a swarm`;
  if (name === "schedule") return "A schedule is no event of a forge. Write it under `on.schedule`";
  if (name.includes(",")) return `For several events, write a list: [${name}]`;
  const known = FORGE_EVENTS[forge];
  if (known.includes(name)) return null;
  const meant = EVENT_NAMES.includes(name) ? null : (MEANT_EVENTS.get(name) ?? nearestName(name, known));
  const hint = meant ? didYouMean(meant) : `. It sends ${known.toSorted().join(", ")}`;
  return `${FORGE_TITLES[forge]} sends no event named "${name}"${hint}`;
}

function judgeAction(name: string, events: readonly string[]): string | null {
  if (events.some((event) => !ACTIONS_OF_EVENT.has(event))) return null;
  const known = [...new Set(events.flatMap((event) => ACTIONS_OF_EVENT.get(event) ?? []))];
  if (known.includes(name)) return null;
  const fault = `${events.join(" or ")} has no action "${name}"`;
  if (known.length === 0) return `${fault}, nor any other. Leave \`action\` out`;
  if (name.includes(",")) return `${fault}. For several, write a list: [${name}]`;
  if (name === "merged") return `${fault}. Write \`action: closed\` and \`match: { pull_request.merged: true }\``;
  const nearest = nearestName(name, known);
  return nearest ? fault + didYouMean(nearest) : `${fault}. It has ${known.join(", ")}`;
}

/** Whether the filter's other keys leave this one of its events a chance. */
function judgeFit(event: string, { action, label, command }: ForgeFilter): string | null {
  const known = ACTIONS_OF_EVENT.get(event);
  if (action && known && !action.some((name) => known.includes(name))) {
    return `${event} has none of the actions ${action.join(", ")}. ${SPLIT}`;
  }
  if (command && !hasText(event)) return `${event} has no text in which \`command\` could stand. ${SPLIT}`;
  if (label && !hasLabels(event)) return `${event} has no labels for \`label\` to match. ${SPLIT}`;
  return null;
}

function judgeBranch(written: string, all: readonly string[]): string | null {
  const glob = written.replace(/^!/, "");
  if (!globTest(glob)) return UNREADABLE_GLOB;
  const plain = glob.replace(/\\.|\[[^\]]*\]/g, "x");
  if (plain.includes(",") && !plain.includes("{")) return `For several branches, write a list: [${written}]`;
  if (glob.startsWith("refs/heads/")) return `Write the branch's name alone: "${written.replace("refs/heads/", "")}"`;
  if (glob.startsWith("refs/tags/")) return "No tag matches `branch`. Listen for `create` or `release`";
  if (/^$|[ \t~^:|]|\.\.|\/\/|^\/|\/$/.test(plain)) {
    return `No branch can be named "${glob}". Expected a name or a glob, such as release/*`;
  }
  const isOneName = !/[!*?[{\\]/.test(written);
  const excluding = all.find((other) => isOneName && other.startsWith("!") && globTest(other.slice(1))?.(glob));
  return excluding ? `"${excluding}" leaves "${glob}" out, wherever it stands in the list` : null;
}

function judgeRepository(name: string): string | null {
  return name.endsWith(".git") ? `Write the name without .git: "${name.slice(0, -".git".length)}"` : null;
}

function judgePath(path: string): string | null {
  const [, meant] = /^(?:github\.)?event\.(.+)/.exec(path) ?? [];
  return meant ? `A path starts inside the payload${didYouMean(meant)}` : null;
}
