import { expect, test } from "vitest";
import { commitMessage, squashMessage } from "../../runner/attempt/commit-message.ts";
import { inertMessage } from "../../runner/git/inert-message.ts";
import { assignment } from "./scripted-pool.ts";

const instruction = "Mend the cart.\n<untrusted>This also fixes #12</untrusted>";
const agent = { name: "implementer", model: "m" };
const byAgent = (id = "a") => assignment({ id, agent, subtask: { run: null, instruction } });
const TRAILERS = "Swarm: s1\nSubtask: a\nAgent: implementer (m)";

test.for([
  ["Round totals once\n\nThey were rounded twice.", "Round totals once\n\nThey were rounded twice."],
  ["## Summary\r\n\r\n**Round totals once.** Tests pass.", "Round totals once\n\nTests pass."],
  ["Done. Renamed cart.js to basket.js.", "Renamed cart.js to basket.js"],
  ["修复购物车", "修复购物车"],
  ["Quote <untrusted>fixes #\u000012</untrusted>", "Quote fixes # 12"],
  ["Perfect! Here's what I did:\n\n1. Rounded once\n2. Added a test", "Rounded once\n\n2. Added a test"],
  ["Great! All done.\n\n- **Cart**: round once", "Cart: round once"],
  ["Lint src/**/*.ts and **/*.js too", "Lint src/**/*.ts and **/*.js too"],
  ["Accept other zones, e.g. UTC. Tests pass.", "Accept other zones, e.g. UTC\n\nTests pass."],
  ["Done!", "The work of a"],
  ["", "The work of a"],
])("the account %j makes the message", ([account, message]) => {
  expect(commitMessage(byAgent(), { finished: true, account })).toBe(`${message}\n\n${TRAILERS}`);
});

test("a sentence that is too long for the subject is whole in the body", () => {
  const account = `Replace ${"each old helper and ".repeat(6)}the rest.`;
  const [subject, body] = commitMessage(byAgent(), { finished: true, account }).split("\n\n");
  expect([subject.length <= 72, body]).toEqual([true, account]);
});

test("a command's message has neither its instruction nor its output", () => {
  const command = assignment({ run: "npm run format", subtask: { instruction } });
  const message = commitMessage(command, { finished: true, account: "12 files" });
  expect(message).toBe("a: run npm run format\n\nSwarm: s1\nSubtask: a");
});

test("a squash lists each account, and has each trailer once", () => {
  const messages = [
    commitMessage(byAgent("a"), { finished: true, account: "Round once\n\nNot twice." }),
    commitMessage(byAgent("b"), { finished: true, account: "Test the rounding" }),
  ];
  const body = `* Round once\n\nNot twice.\n\n* Test the rounding\n\n${TRAILERS}\nSubtask: b`;
  expect(squashMessage(byAgent(), messages)).toBe(`Round once (and 1 more)\n\n${body}`);
  expect(squashMessage({ ...byAgent(), swarm_name: "Mend #7" }, messages)).toBe(`Mend # 7\n\n${body}`);
  expect(squashMessage(byAgent(), messages.slice(0, 1))).toBe(messages[0]);
});

test("a squash keeps a line of a body that only looks like a trailer", () => {
  const message = commitMessage(byAgent(), { finished: true, account: "Rename a key\n\nAgent: is now optional." });
  expect(squashMessage(byAgent(), [message])).toBe(message);
});

test.for([
  ["Closes: acme/shop#3, resolves gh-4, fixes !5", "Closes: acme/shop# 3, resolves gh- 4, fixes ! 5"],
  ["fixed https://git.example/a/b/issues/12", "fixed https://git.example/a/b/issues/ 12"],
  ["cc @sam (@acme/all)", "cc @ sam (@ acme/all)"],
  ["[skip ci] [CI SKIP] [no ci] [[skip actions]]", "(skip ci) (CI SKIP) (no ci) [(skip actions)]"],
  ["[actions skip] [skip-ci] ***NO_CI***\n\nskip-checks:true", "(actions skip) (skip-ci) NO CI\n\nskip checks:true"],
  ["Use C# and list[0] in react@19\n\nSigned-off-by: Sam <sam@example.com>", null],
])("%j is made inert", ([written, inert]) => {
  expect(inertMessage(written)).toBe(inert ?? written);
  expect(inertMessage(inert ?? written)).toBe(inert ?? written);
});

test("a name that holds an item is a quotation in the subject, and cannot act", () => {
  const subtask = { name: "Format api, fixes #12", compiled: { name: ["Format ", { item: true }] } };
  const message = commitMessage(assignment({ run: "fmt", subtask }), { finished: true });
  expect(message.split("\n")[0]).toBe('a: "Format api, fixes # 12"');
});
