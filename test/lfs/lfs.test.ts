import { createHash } from "node:crypto";
import { cpSync, existsSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { ready } from "../runner/ready.ts";
import { assignment, until } from "../runner/scripted-pool.ts";
import { cleanEnv, folder, git, repository } from "../support/files.ts";
import { httpHost } from "./http-host.ts";

// The runner is as it is for a user who never ran `git lfs install`.
vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
Object.assign(cleanEnv, { GIT_CONFIG_NOSYSTEM: "1" });

const idOf = (text) => createHash("sha256").update(text).digest("hex");
const pathOf = (text) => `lfs/objects/${idOf(text).slice(0, 2)}/${idOf(text).slice(2, 4)}/${idOf(text)}`;
const pointerTo = (text) =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${idOf(text)}\nsize ${text.length}\n`;

function lfsRepository(files = {}) {
  const attributes = "*.png filter=lfs merge=union -text\n";
  const repo = repository({ "art/.gitattributes": attributes, "art/old [1].png": pointerTo("old\n"), ...files });
  folder({ [pathOf("old\n")]: "old\n" }, repo.url);
  cpSync(`${repo.url}/lfs`, `${repo.checkout}/.git/lfs`, { recursive: true });
  return repo;
}

const REMOTES = {
  "a path": (repo) => [repo.url, repo.url],
  "file://": (repo) => [`file://${repo.url}`, repo.url],
  HTTP: async (repo) => [(await httpHost(repo.url)).url, repo.url],
  "a checkout": (repo) => [repo.checkout, `${repo.checkout}/.git`],
  "a linked checkout": (repo) => {
    const linked = `${folder()}/my 100% project`;
    git(repo.checkout, "worktree", "add", "--no-checkout", "--detach", linked);
    return [linked, `${repo.checkout}/.git`];
  },
};

test.each(Object.keys(REMOTES))("content goes both ways over %s, and reaches a second runner", async (kind) => {
  const made = lfsRepository();
  const [url, store] = await REMOTES[kind](made);
  const repo = { ...made, url };
  const { run } = await ready(repo);
  const reader = await run("cat art/old*", { mode: "shared" });
  expect([reader.error, reader.result]).toEqual([null, "old\n"]);

  const edit = await run(`echo draft > art/new.png; git add -A; git commit -qm Draft
    echo aside > art/old*; git stash -q; cat art/old*; echo new > art/new.png`);
  expect([edit.error, edit.result, edit.changed_files]).toEqual([null, "old\n", ["art/new.png"]]);
  expect(git(store, "show", `${edit.ref}:art/new.png`)).toBe(pointerTo("new\n").trim());
  expect(["draft\n", "aside\n", "new\n"].filter((text) => !existsSync(`${store}/${pathOf(text)}`))).toEqual([]);

  const after = [edit, await run("touch other")];
  const merged = await (await ready(repo)).step("integrate", { after, verify: "cat art/*.png" });
  expect([merged.error, merged.result]).toEqual([null, expect.stringMatching(/^new\nold\n/)]);
});

test("no ref is pushed while its content is refused, and the next start pushes both", async () => {
  const made = lfsRepository();
  const host = await httpHost(made.url);
  const { run, runner, pool, dir } = await ready({ ...made, url: host.url });
  host.refusesUploads = true;
  expect((await run("echo new > art/new.png")).error).toMatch(/git lfs push failed/);
  await runner.stop();
  expect(git(made.url, "for-each-ref", "refs/swarmdex")).toBe("");

  host.refusesUploads = false;
  await pool.runner({ dir, repos: [host.url] });
  expect(git(made.url, "for-each-ref", "refs/swarmdex")).not.toBe("");
  expect(existsSync(`${made.url}/${pathOf("new\n")}`)).toBe(true);
});

test("the server in .lfsconfig is used, and work cannot redirect its own content", async () => {
  const store = lfsRepository().url;
  const host = await httpHost(store);
  const { run, repo } = await ready(lfsRepository({ ".lfsconfig": `[lfs]\nurl = ${host.url}/first\n` }));
  expect((await run("echo new > art/new.png")).error).toBeNull();
  expect([store, repo.url].map((place) => existsSync(`${place}/${pathOf("new\n")}`))).toEqual([true, false]);
  const redirected = await run(`git config -f .lfsconfig lfs.url ${host.url}/second; echo more > art/more.png`);
  expect(redirected.error).toMatch(/\.lfsconfig/);
  expect([...host.lfsPaths]).toEqual(["/shop.git/first/objects/batch"]);
});

test("pointers are never merged by lines, and a resolver can take either side", async () => {
  const { run, step, repo } = await ready(lfsRepository());
  const after = await Promise.all(["left", "right"].map((id) => run(`echo ${id} > art/old*`, {}, { id })));
  expect((await step("integrate", { after })).error).toMatch(/^Merge conflict in art\/old \[1\]\.png/);
  const takeRight = `cat art/old*; git checkout -q ${after[1].commit} -- art; cat art/old*`;
  const resolved = await (await ready(repo)).run(takeRight, { after, conflicts: "keep" });
  expect([resolved.error, resolved.result]).toEqual([null, "left\nright\n"]);
});

test("a subtask can begin to use LFS, but cannot publish a pointer to nothing", async () => {
  const { run, repo } = await ready();
  const track = "git lfs track '*.bin'";
  expect((await run(`${track}; echo data > a.bin`)).error).toBeNull();
  expect(existsSync(`${repo.url}/${pathOf("data\n")}`)).toBe(true);
  const dangling = await run(`${track}; printf '${pointerTo("nowhere\n")}' > b.bin`);
  expect([dangling.ref, dangling.error]).toEqual([null, expect.stringContaining("git lfs fetch failed")]);
});

test("content that holds a secret is not stored, and no ref is pushed", async () => {
  vi.stubEnv("GH_PAT", "marker-7f3a-9");
  const { run, repo } = await ready(lfsRepository(), { passEnv: ["GH_PAT"] });
  expect(await run("echo $GH_PAT > art/new.png")).toMatchObject({ ref: null, secrets_in: ["art/new.png"] });
  expect(existsSync(`${repo.url}/${pathOf("marker-7f3a-9\n")}`)).toBe(false);
});

const isLfsCall = ({ url }) => /\/objects\/batch|^\/content\//.test(url);
const OUTAGES = {
  "answers 500": (request) => isLfsCall(request) && 500,
  "answers 503": (request) => isLfsCall(request) && 503,
  "fails only to move content": ({ url }) => url.startsWith("/content/") && 502,
  "drops the connection": (request) => isLfsCall(request) && request.socket.destroy() && 500,
};

/** git-lfs itself tries again for up to half a minute, unless it is told not to. */
async function hostedWithFewRetries() {
  vi.stubEnv("HOME", folder({ ".gitconfig": '[lfs "transfer"]\nmaxretries = 1\nmaxretrydelay = 0\n' }));
  onTestFinished(() => vi.stubEnv("HOME", cleanEnv.HOME));
  const made = lfsRepository();
  const host = await httpHost(made.url);
  return { ...(await ready({ ...made, url: host.url })), host, bare: made.url };
}

test.each(Object.keys(OUTAGES))(
  "while the LFS server %s, new work is handed back and finished work waits",
  async (how) => {
    const { run, pool, repo, host, bare } = await hostedWithFewRetries();
    host.fault = OUTAGES[how];
    const early = await run("true");
    expect(early.outage, early.error).toMatchObject({ service: "git" });

    const marks = folder();
    host.fault = (request) => existsSync(`${marks}/ran`) && OUTAGES[how](request);
    const given = assignment({ repo, run: `echo new > art/new.png; mkdir ${marks}/ran` });
    await pool.deliver([given]);
    await until(() => pool.reports.at(-1).waiting.length > 0);
    expect(git(bare, "for-each-ref", "refs/swarmdex")).toBe("");
    host.fault = () => null;
    expect((await pool.resultOf(given)).error).toBeNull();
    expect(existsSync(`${bare}/${pathOf("new\n")}`)).toBe(true);
  },
);

test("an LFS server that throttles is left alone for a minute", async () => {
  const { run, host } = await hostedWithFewRetries();
  host.fault = (request) => isLfsCall(request) && 429;
  const { outage, error } = await run("true");
  expect(outage, error).toEqual({ service: "git", retry_after_seconds: 60 });
});
