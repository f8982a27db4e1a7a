import { createHmac, generateKeyPairSync } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { startRunner } from "../../runner/index.ts";
import { swarmdex } from "../support/command.ts";
import { cleanEnv, folder, git, repository } from "../support/files.ts";
import { INSTALLATION, startGithub } from "../support/github.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

vi.stubEnv("HOME", cleanEnv.HOME);

const SECRET = "a-secret-for-tests";
// Not github.com, whose pace of six pushes a minute would hold up the second swarm.
const CLONE_URL = "https://github.acme.example/acme/shop.git";
const TEMPLATE = `
on:
  github: { event: issue_comment, command: /fix }
name: "Fix: {{ event.issue.title }}"
verify: test -s notes
subtasks:
  - id: note
    env: { ASKED: "{{ event.issue.title }}", REVIEWS: "{{ event.reviews }}", DIFF: "{{ event.diff }}" }
    run: printf '%s\\n' "\${REVIEWS:-$ASKED}" >> notes && echo "Noted for @acme/everyone $DIFF"
`;

const until = (probe) => vi.waitUntil(probe, { timeout: 30_000, interval: 50 });

test("/fix on an issue ends in a pull request, and /fix on that updates its branch", async () => {
  const repo = repository();
  git(cleanEnv.HOME, "config", "--global", `url.${repo.url}.insteadOf`, CLONE_URL);
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const github = await startGithub({ app: { id: 12, publicKey }, shaOf: (ref) => git(repo.url, "rev-parse", ref) });
  onTestFinished(github.stop);
  const server = await startServer({
    SWARMDEX_GITHUB_API_URL: github.url,
    SWARMDEX_GITHUB_APP_ID: "12",
    SWARMDEX_GITHUB_PRIVATE_KEY: privateKey.export({ type: "pkcs1", format: "pem" }),
    SWARMDEX_GITHUB_WEBHOOK_SECRET: SECRET,
  });
  onTestFinished(server.stop);
  const deployed = await swarmdex(["deploy", folder({ "swarms/fix.yaml": TEMPLATE })], { env: server.env });
  expect(deployed.exitCode, deployed.stderr).toBe(0);
  const { comments, pulls, statuses, roles } = github.repository("acme/shop");
  Object.assign(roles, { maintainer: "maintain", ana: "write" });

  async function comment(issue, body, more) {
    const user = { login: "maintainer", type: "User" };
    const payload = JSON.stringify({
      ...{ action: "created", issue, sender: user, ...more },
      comment: { id: issue.number + body.length, body, user, author_association: "MEMBER" },
      repository: { full_name: "acme/shop", clone_url: CLONE_URL, default_branch: "main" },
    });
    const headers = {
      "x-github-event": "issue_comment",
      "x-github-delivery": crypto.randomUUID(),
      "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(payload).digest("hex")}`,
    };
    return (await server.hook("/hooks/github", payload, headers)).json;
  }

  // This event names no installation. GitHub takes the first comment, but the server stops before it hears so.
  const issue = { number: 7, title: "Totals are off" };
  let restarted: Promise<void> | undefined;
  // The comment can overtake the hook's answer, which the restart must not cut off.
  github.fail(/POST .*comments/, { acts: true, meanwhile: () => (restarted ??= asked.then(() => server.restart())) });
  const asked = comment(issue, "/fix");
  const { swarms } = await asked;
  await until(() => comments.length > 0);
  await restarted;
  expect(comments[0].body).toMatch(/Fix: Totals are off: running.*runner/s);

  const runner = await startRunner({
    ...{ serverUrl: server.url, token: ADMIN_TOKEN, name: "only", labels: [], dir: folder(), listenPort: 0 },
    ...{ repos: [CLONE_URL], executors: ["command"], capacity: 2, noSandbox: true, log: () => {} },
  });
  onTestFinished(runner.stop);
  const first = await server.ended({ id: swarms[0] });
  expect(first.status, first.reason).toBe("completed");
  await until(() => comments.some(({ body }) => body.includes("Opened")));
  const [pull] = pulls;
  expect(pull).toMatchObject({ title: "Fix: Totals are off", head: { ref: first.branch }, base: { ref: "main" } });
  expect(pull.body).toMatch(/Closes #7\..*Noted for @\u200bacme/s);
  expect([comments.length, repo.show(`${first.branch}:notes`)]).toEqual([1, "Totals are off"]);
  expect((await comment(issue, `${comments[0].body}\n/fix`)).swarms).toEqual([]);

  await until(() => statuses.length > 0);
  expect(statuses).toMatchObject([{ sha: first.commit, context: "swarmdex/fix", state: "success" }]);

  const onLine = { user: { login: "ana" }, author_association: "MEMBER", path: "notes", line: 1 };
  pull.comments.push({ ...onLine, id: 1, body: "A typo", resolved: true }, { ...onLine, id: 2, body: "Say why" });
  pull.diff = "+Totals are off";
  const onPull = { number: pull.number, title: pull.title, pull_request: {} };
  const again = await comment(onPull, "/fix", { installation: { id: INSTALLATION } });
  expect(again.ignored).toBe(null);
  await until(() => statuses.filter(({ state }) => state === "success").length === 3);
  expect(repo.show(`${first.branch}:notes`)).toBe("Totals are off\nana on notes:1:\nSay why");
  expect(git(repo.url, "merge-base", first.commit, first.branch)).toBe(first.commit);
  expect([pulls.length, comments.map((each) => each.issue)]).toEqual([1, [7, pull.number]]);
  expect(comments[1].body).toContain(`Updated [pull request ${pull.number}]`);
  expect(comments[1].body).toContain(pull.diff);
  expect(statuses.slice(-2).map(({ sha }) => sha)).toEqual([pull.head.sha, first.commit]);
  const report = { comment: comments[0].id, pull_request: pull.number, problems: [] };
  expect(await server.get(`/v1/swarms/${first.id}/github`)).toEqual(report);
}, 120_000);
