// Gitea reads more ways to name an issue than GitHub does, and reopens one as readily as it closes one.
import { afterAll, expect, test } from "vitest";
import { quoted } from "../../worker/forge/report/inert-text.ts";
import { git } from "../support/files.ts";
import { eventually, startGitea } from "./gitea.ts";

const gitea = await startGitea();
afterAll(gitea.stop);

const fenced = (text) => `\`\`\`\n${text}\n\`\`\``;
const WAYS = [
  ["open", ({ number }) => `Fixes #${number}`],
  ["open", ({ number }) => `Fixes !${number}`],
  ["open", ({ number, repository }) => `Closes ${repository.full_name}!${number}`],
  ["open", ({ html_url }) => `Resolves ${html_url.replace("/issues/", "/pulls/")}`],
  ["closed", ({ number }) => `Reopens #${number}`],
].flatMap(([state, words]) => [
  [state, words],
  [state, (issue) => fenced(words(issue))],
]);

test.for([
  { name: "as written", prepare: (text) => text, acts: true },
  { name: "quoted", prepare: (text) => quoted(text, 10_000), acts: false },
])("a description $name, squashed into a commit: acts $acts", async ({ prepare, acts }) => {
  const { admin } = gitea;
  const { route, checkout, push } = await gitea.repository(admin, `acts-${acts}`);
  const open = (state) => admin.api("POST", `${route}/issues`, { title: "An issue", closed: state === "closed" });
  const issues = [];
  for (const [state] of WAYS) issues.push(await open(state));
  // Gitea acts on a message in the background, in order, so this issue closes after all the others.
  const last = await open("open");
  const text = WAYS.map(([, words], index) => words(issues[index])).join("\n\n");
  const body = prepare(text);

  git(checkout, "switch", "-c", "change");
  push({ "total.txt": "rounds\n" });
  const pull = await eventually(() =>
    admin.api("POST", `${route}/pulls`, { title: "A change", body, head: "change", base: "main" }),
  );
  const squash = { Do: "squash", MergeMessageField: `${body}\n\nCloses ${last.repository.full_name}#${last.number}` };
  await eventually(() => admin.api("POST", `${route}/pulls/${pull.number}/merge`, squash));

  const stateOf = async ({ number }) => (await admin.get(`${route}/issues/${number}`)).state;
  await eventually(async () => expect(await stateOf(last)).toBe("closed"));
  const changed = await Promise.all(issues.map(async (issue) => (await stateOf(issue)) !== issue.state));
  expect(changed).toEqual(WAYS.map(() => acts));
});
