import { expect, test } from "vitest";
import { triggersSchema } from "../../schema/templates/trigger.ts";
import { hasCommand } from "../../worker/forge/events/command.ts";
import { allowedBy, whyNoMatch } from "../../worker/forge/events/filter.ts";
import { identifyEvent } from "../../worker/forge/events/identity.ts";
import { readForgeEvent } from "../../worker/forge/events/payload.ts";
import { placeOf } from "../../worker/forge/events/place.ts";
import { whyNotTrusted, whyOwnEvent } from "../../worker/forge/events/senders.ts";
import { marker } from "../../worker/forge/markers.ts";
import { forgeNamed } from "../../worker/forge/registry.ts";
import { comment, issue, pullRequest, push, SHA } from "./github-events.ts";

/** As a server without credentials decides. */
async function verdict(name, payload, filter = {}) {
  const event = readForgeEvent(name, payload);
  const { github } = triggersSchema.parse({ github: { event: name, ...filter } });
  const refusal = whyOwnEvent(event) ?? whyNoMatch(github, event);
  return (
    refusal ??
    (await whyNotTrusted(event, allowedBy(github, event), null, forgeNamed("github"))) ??
    placeOf(event).detail ??
    "starts"
  );
}

const other = { login: "grace", type: "User" };
const outsider = { author_association: "NONE" };

test.each(["/fix", "Thanks.\r\n/Fix the totals", " /fix.", "```\ncode\n```\n/fix", "```inline```\n/fix"])(
  "%j gives the command",
  (body) => expect(hasCommand(body, "/fix")).toBe(true),
);

test.each([
  ...["/fixed", "/fix-it", "/fix.sh", "try /fix", "> /fix", "`/fix`", "    /fix", "\t/fix", "```\n/fix\n```"],
  ...["~~~sh\n/fix", "````\n```\n/fix\n````", "<!--\n/fix\n-->", "<pre>\n/fix\n</pre>"],
])("%j does not give the command", (body) => expect(hasCommand(body, "/fix")).toBe(false));

test.each([
  ["an outsider's comment on a member's issue", "issue_comment", comment(outsider), {}, /allowed/],
  ["an outsider who is named", "issue_comment", comment(outsider), { allow: "@Ada" }, /starts/],
  ["a member", "issue_comment", comment(), {}, /token or App, or write `allow: \[write, "@ada"\]`/],
  ["a member who is allowed", "issue_comment", comment(), { allow: "member" }, /starts/],
  ["the owner", "issue_comment", comment({ author_association: "OWNER" }), {}, /starts/],
  ["a label, which triage can add", "issues", issue({ action: "labeled", sender: other }), {}, /allowed/],
  ["a contributor", "issue_comment", comment({ author_association: "CONTRIBUTOR" }), {}, /allowed/],
  ["a bot", "issue_comment", comment({ sender: { login: "x[bot]" } }), { allow: "anyone" }, /bot/],
  ["swarmdex's comment under a person's name", "issue_comment", comment({ body: `${marker("n")}\n/fix` }), {}, /own/],
  ["an edit", "issue_comment", comment({ action: "edited" }), {}, /action/],
  [
    "an edit that is asked for",
    "issue_comment",
    comment({ action: "edited" }),
    { action: "edited", allow: "member" },
    /starts/,
  ],
  [
    "an edit by another",
    "issue_comment",
    comment({ action: "edited", sender: other }),
    { action: "edited" },
    /allowed/,
  ],
  [
    "a label on an outsider's issue",
    "issues",
    issue({ action: "labeled", sender: other, ...outsider }),
    { allow: "collaborator" },
    /starts/,
  ],
  ["a label from an outsider's issue form", "issues", issue({ action: "labeled", ...outsider }), {}, /allowed/],
  [
    "a second label",
    "issues",
    issue({ action: "labeled", label: "b", labels: [{ name: "a" }] }),
    { label: "a" },
    /label/,
  ],
  ["a fork", "pull_request", pullRequest({ head: { repo: { full_name: "x/shop" } } }), { allow: "anyone" }, /fork/],
  [
    "a push to another's pull request",
    "pull_request",
    pullRequest({ action: "synchronize", sender: other }),
    {},
    /starts/,
  ],
  ["swarmdex's pull request", "pull_request", pullRequest({ head: { ref: "swarmdex/1" } }), {}, /own/],
  ["a pull request into another branch", "pull_request", pullRequest(), { branch: "release/*" }, /branch/],
  ["swarmdex's branch", "push", push({ ref: "refs/heads/swarmdex/1" }), {}, /own/],
  ["swarmdex's ref", "push", push({ ref: "refs/swarmdex/1/2" }), {}, /own/],
  ["a deleted branch", "push", push({ deleted: true }), {}, /deleted/],
  ["a tag named as the branch", "push", push({ ref: "refs/tags/main" }), { branch: "main" }, /branch/],
  ["a branch that is left out", "push", push(), { branch: ["**", "!main"] }, /branch/],
  ["another repository", "push", push(), { repository: "other/*" }, /repository/],
  ["a repository in another case", "push", push(), { repository: "Acme/*" }, /starts/],
  ["a star", "star", { ...push(), ref: undefined }, {}, /allowed/],
])("%s", async (_, name, payload, filter, expected) => expect(await verdict(name, payload, filter)).toMatch(expected));

test("a push pins its commit", () => {
  expect(placeOf(readForgeEvent("push", push())).value).toEqual({ ref: SHA, sha: SHA, base: "main" });
});

test.for([
  ["issues", issue(), "refs/heads/main"],
  ["create", { ...issue(), ref: "v1", ref_type: "branch" }, "refs/heads/v1"],
  ["create", { ...issue(), ref: "v1", ref_type: "tag" }, "refs/tags/v1"],
])("%s names its ref in full, since a tag and a branch can share a name", ([name, payload, ref]) => {
  expect(placeOf(readForgeEvent(name, payload)).value.ref).toBe(ref);
});

test("an event is the same from an App's hook, and another when it happens again", () => {
  const identity = (payload) => identifyEvent(readForgeEvent("issues", payload), payload, crypto.randomUUID());
  const labelled = (fields) => issue({ action: "labeled", label: "a", ...fields });
  expect(identity({ installation: { id: 1 }, ...labelled({ comments: 2 }) })).toBe(identity(labelled()));
  expect(identity(labelled({ updated_at: "2026-01-01T00:00:09Z" }))).not.toBe(identity(labelled()));
  expect(identity(labelled({ label: "b" }))).not.toBe(identity(labelled()));
});

test.each([
  "SWARMDEX_TOKEN",
  "SWARMDEX_GITHUB_WEBHOOK_SECRET",
  "SWARMDEX_GITEA_WEBHOOK_SECRET",
  "SWARMDEX_NOTIFY_SECRET",
  "whsec_abc",
])("a webhook cannot borrow %s", (secret) =>
  expect(triggersSchema.safeParse({ webhook: { secret } }).success).toBe(false),
);

test.each(["* * * * * *", "0 0 30 2 *", "2030-01-01T00:00:00", "nightly"])("%s is no schedule", (schedule) =>
  expect(triggersSchema.safeParse({ schedule }).success).toBe(false),
);
