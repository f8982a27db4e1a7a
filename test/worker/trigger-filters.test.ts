import examples from "@octokit/webhooks-examples";
import fc from "fast-check";
import picomatch from "picomatch/posix";
import { expect, test } from "vitest";
import { EVENT_NAMES } from "../../schema/event-names.ts";
import { parseJsonAsWritten } from "../../schema/exact-json.ts";
import { globTest } from "../../schema/glob.ts";
import { describeIssues } from "../../schema/problem.ts";
import { matchSchema, whyNotMatched } from "../../schema/templates/match.ts";
import { expandTemplate, storedTemplateSchema, templateSchema } from "../../schema/templates/template.ts";
import { hasCommand } from "../../worker/forge/events/command.ts";
import { hearsOpening, whyNoMatch } from "../../worker/forge/events/filter.ts";
import { identifyEvent } from "../../worker/forge/events/identity.ts";
import { openingOf } from "../../worker/forge/events/opening.ts";
import { readForgeEvent } from "../../worker/forge/events/payload.ts";
import { placeOf } from "../../worker/forge/events/place.ts";
import { whyOwnEvent } from "../../worker/forge/events/senders.ts";
import { marker } from "../../worker/forge/markers.ts";
import { comment, issue, pullRequest, push } from "./github-events.ts";

const subtasks = [{ id: "a", run: "true" }];
const filtersOf = (filter) => storedTemplateSchema.parse({ on: { github: filter }, subtasks }).on.github;

function verdict(name, payload, filter) {
  const event = readForgeEvent(name, payload);
  return whyOwnEvent(event) ?? whyNoMatch(filtersOf({ event: name, ...filter }), event) ?? "passes";
}

function faultsOf(on) {
  const { error } = templateSchema.safeParse({ on, subtasks });
  return error ? describeIssues(error) : null;
}

test.each([
  ["ci-{{ event.pr.number }}", { pr: { number: 0 } }, "ci-0"],
  ["ci-{{ event.pr.number }}", { ref: "main" }, null],
  ["{{ event.ref }}-{{ event.pr }}", { ref: "main", pr: null }, null],
  ["ci-{{ event.ref }}", { ref: "" }, null],
  ["ci-{{ event }}", undefined, null],
  ["ci", undefined, "ci"],
])("the key %s for %j is %s", (concurrency, event, key) => {
  expect(expandTemplate(templateSchema.parse({ concurrency, subtasks }), { event }).value.concurrency).toBe(key);
});

test.each([
  ...["The `<pre>` overflows.\n\n/fix", "Why `<!--`?\n/fix", "``a ` <code>``\n/fix", "Why \\<pre>?\n/fix"],
  ...["    <pre>\n\n/fix", "An open <!-- is text\n\n/fix", "> Totals are off\n/fix", "<details>\n/fix\n</details>"],
  ...["<pre>\n/fix\n</pre>\n/fix", "<code-view>\n\n/fix"],
])("%j gives the command", (body) => expect(hasCommand(body, "/fix")).toBe(true));

test.each([
  ...["Type `this:\n/fix now` there", "<details>\n```\n/fix\n```", "a <!--\n/fix\n-->", '<a title="\n/fix\n">'],
  ...["<blockquote><blockquote>\n</blockquote>\n/fix\n</blockquote>", "<blockquote>\n\n`</blockquote>`\n/fix"],
])("%j only shows the command", (body) => expect(hasCommand(body, "/fix")).toBe(false));

const bot = { login: "Renovate[bot]", type: "Bot" };
const named = { allow: "@renovate[bot]" };
const notDraft = { match: { "pull_request.draft": false } };

test.each([
  ["a named bot", "push", push({ sender: bot }), named, /passes/],
  [
    "a bot that is not named",
    "push",
    push({ sender: bot }),
    { allow: ["anyone", "@renovate"] },
    /add "@Renovate\[bot\]"/,
  ],
  ["a person's edit of a bot's comment", "issue_comment", comment({ user: bot }), {}, /bot/],
  ["swarmdex as a named bot", "issue_comment", comment({ sender: bot, body: marker("n") }), named, /own/],
  ["its push as a named bot", "push", push({ sender: bot, ref: "refs/heads/swarmdex/1" }), named, /own/],
  ["a draft", "pull_request", pullRequest({ draft: true }), notDraft, /draft is true, not false/],
  ["no draft", "pull_request", pullRequest({ draft: false }), notDraft, /passes/],
  ["a pull request that is yet to be looked up", "issue_comment", comment({ onPull: 8 }), notDraft, /passes/],
  ["an issue, which has no pull request", "issue_comment", comment(), notDraft, /draft is missing/],
  ["a stored glob that is no longer read", "push", push(), { branch: "!@(main|dev)" }, /cannot be read/],
  [
    "many wildcards",
    "push",
    push({ ref: `refs/heads/${"a-".repeat(200)}` }),
    { branch: `${"*-".repeat(50)}rc` },
    /not/,
  ],
])("%s", (_, name, payload, filter, expected) => expect(verdict(name, payload, filter)).toMatch(expected));

test.each([
  [{ id: "1290384756102938475", version: "3.10", count: "7", tags: "b", "tags.0": "a", gone: null }, null],
  [{ count: [6, 7] }, null],
  [{ id: "1290384756102938400" }, "id is 1290384756102938475, not 1290384756102938400"],
  [{ constructor: "x" }, "constructor is missing, not x"],
  [{ group: "[object Object]" }, "group is a group of fields, not [object Object]"],
])("match: %j", (match, reason) => {
  const payload = parseJsonAsWritten('{"id":1290384756102938475,"version":3.10,"count":7,"tags":["a","b"],"group":{}}');
  expect(whyNotMatched(matchSchema.parse(match), payload)).toBe(reason);
});

test("a merge group starts from its own commit, and is filtered by the branch that it is bound for", () => {
  const [example] = examples.find(({ name }) => name === "merge_group").examples;
  const payload = { ...example, merge_group: { ...example.merge_group, base_ref: "refs/heads/release/2" } };
  const sha = example.merge_group.head_sha;
  expect(placeOf(readForgeEvent("merge_group", payload)).value).toEqual({ ref: sha, sha, base: undefined });
  expect(verdict("merge_group", payload, { branch: "release/*" })).toBe("passes");
  expect(verdict("merge_group", { ...payload, action: "destroyed" }, {})).toMatch(/action/);
});

test("what comes with an issue's opening is part of it, for a template that hears the opening", () => {
  const read = (fields) =>
    readForgeEvent("issues", issue({ created_at: "2026-01-01T00:00:00Z", labels: [{ name: "a" }], ...fields }));
  const identity = (event) => identifyEvent(event, event.payload, null);
  const labelled = { action: "labeled", label: "a", updated_at: "2026-01-01T00:00:02Z" };
  expect(identity(openingOf(read(labelled)))).toBe(identity(read({})));
  expect(identity(openingOf(read({ action: "assigned" })))).toBe(identity(read({})));
  expect(openingOf(read({ ...labelled, updated_at: "2026-01-01T00:01:00Z" }))).toBeNull();
  expect(openingOf(read({ ...labelled, sender: { login: "grace" } }))).toBeNull();
  expect(hearsOpening(filtersOf({ event: "issues", label: "a" }), read(labelled))).toBe(true);
  expect(hearsOpening(filtersOf({ event: "issues", action: "labeled" }), read(labelled))).toBe(false);
});

test.each([
  [{ event: "issue" }, 'did you mean "issues"?'],
  [{ event: "Pull-Request" }, 'did you mean "pull_request"?'],
  [{ event: "issues, push" }, "[issues, push]"],
  [{ event: "pull_request_target" }, 'did you mean "pull_request"?'],
  [{ event: "issues", action: "labelled" }, 'did you mean "labeled"?'],
  [{ event: "issues", action: "opened, closed" }, "[opened, closed]"],
  [{ event: "pull_request", action: "merged" }, "pull_request.merged"],
  [{ event: "push", action: "created" }, "Leave `action` out"],
  [{ event: ["push", "pull_request"], action: "opened" }, "push has none of the actions"],
  [{ event: "push", command: "/fix" }, "no text"],
  [{ event: "push", label: "a" }, "no labels"],
  [{ event: "issue_comment", command: "“/fix”" }, 'Write "/fix"'],
  [{ event: "issues", label: "‘help wanted’" }, 'Write "help wanted"'],
  [{ event: "push", branch: "main, develop" }, "[main, develop]"],
  [{ event: "push", branch: "refs/heads/main" }, '"main"'],
  [{ event: "push", branch: "^release/.*" }, "No branch can be named"],
  [{ event: "push", branch: "@(a|b)" }, "no group"],
  [{ event: "push", branch: ["!release/*", "release/1"] }, "leaves"],
  [{ event: "push", repository: "acme/shop.git" }, '"acme/shop"'],
  [{ event: "push", match: { "event.forced": true } }, 'did you mean "forced"?'],
])("%j is refused on each forge, and opens if it is stored", (filter, hint) => {
  expect(faultsOf({ github: filter })).toContain(hint);
  expect(faultsOf({ gitea: filter })).toContain(hint);
  expect(filtersOf(filter)).toHaveLength(1);
});

test("a forge's filter takes only the events that it sends", () => {
  expect(faultsOf({ github: { event: "merge_group", branch: ["{main,dev}", "v[0-9]*", "!a/**"] } })).toBeNull();
  expect(faultsOf({ gitea: { event: "merge_group" } })).toContain("Gitea sends no event");
});

test("each of GitHub's published examples can be listened for", () => {
  for (const { name, examples: payloads } of examples) {
    expect(EVENT_NAMES).toContain(name);
    if (name === "ping" || name === "delete") continue;
    for (const action of new Set(payloads.map((each) => each.action))) {
      expect(faultsOf({ github: { event: name, action } })).toBeNull();
    }
  }
});

test("a glob matches what picomatch, which 0.1.0 used, matched", () => {
  const path = (part) => fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));
  const globs = path(fc.constantFrom("a", "b-1", "*", "**", "a*", "*-*", "?", "[ab]", "[^a]*", "{a,b-1}", "*.x"));
  const names = path(fc.constantFrom("a", "b", "ab", "b-1", "a.x", ".x"));
  const property = fc.property(globs, names, (glob, name) => {
    // picomatch lets `a/**` match `a`, but not `*/**`. Here both do.
    fc.pre(!/\*\/\*\*(?:\/\*\*)*$/.test(glob));
    expect(globTest(glob)(name)).toBe(picomatch(glob, { dot: true })(name));
  });
  fc.assert(property, { seed: 18, numRuns: 3000 });
});
