// What every forge must do for worker/forge/forge.ts. It runs on the real Gitea, and on the stand-in for GitHub.
import { chmodSync, symlinkSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { folder, git } from "./files.ts";
import { startForgeCalls } from "./forge-calls.ts";

const numbered = (count, name) => Array.from({ length: count }, (_, index) => name(index));
const filesOf = (paths) => Object.fromEntries(paths.map((each) => [each, `${each}\n`]));

const FILES = {
  "a b/é#?%.md": Buffer.from("\ufeffhé\r\n"),
  "a b/deep/empty": Buffer.from(""),
  "a b/image.png": Buffer.from([137, 0, 255, 10]),
  "a b/latin1.txt": Buffer.from([104, 233, 10]),
  "a b/run.sh": Buffer.from("#!/bin/sh\n"),
};
/** More than a page, on either forge. */
const MANY = numbered(1001, (index) => `many/${index}.md`);
const ADDED = numbered(101, (index) => `added/${index}.md`);

/**
 * `start` gives the forge's `name`, `settings`, `tokenSetting`, `repository` and `cloneUrl`, a `checkout` of main whose
 * `origin` it is, the logins `writer` and `reader`, and what people do there.
 */
export function testForgeContract(start) {
  let [world, calls, forge, main, change] = [];
  const inCheckout = (...args) => git(world.checkout, ...args);

  function push(branch, files, alsoDo = () => {}) {
    inCheckout("checkout", "-B", branch, main ?? "main");
    folder(files, world.checkout);
    alsoDo();
    inCheckout("add", "-A");
    inCheckout("commit", "-m", "Change files");
    inCheckout("push", "origin", `HEAD:refs/heads/${branch}`);
    return inCheckout("rev-parse", "HEAD");
  }

  beforeAll(async () => {
    [world, calls] = await Promise.all([start(), startForgeCalls()]);
    forge = calls.open(world.name, world.settings, world.repository);
    main = push("main", { ...FILES, ...filesOf(MANY), "large.txt": "x".repeat(600_000) }, () => {
      chmodSync(path.join(world.checkout, "a b/run.sh"), 0o755);
      symlinkSync("run.sh", path.join(world.checkout, "a b/link"));
    });
    const sha = push("topic/change", filesOf(ADDED), () => inCheckout("mv", "a b/run.sh", "run.sh"));
    change = { sha, number: await world.openPull("topic/change") };
  });
  afterAll(() => Promise.all([calls?.stop(), world?.stop()]));

  test("knows its own repositories by their address", async () => {
    expect(await forge.repositoryAt(world.cloneUrl)).toBe(world.repository);
    expect(await forge.repositoryAt(`https://git.example.org/${world.repository}.git`)).toBeNull();
  });

  test("tells a writer from a reader and a stranger", async () => {
    expect(await forge.permissionOf(world.writer)).toBe("write");
    expect(await forge.permissionOf(world.reader)).toBe("read");
    expect(await forge.permissionOf("nobody-at-all")).not.toBe("write");
  });

  test("accepts the token, and refuses a wrong one for good", async () => {
    await forge.tryCredentials();
    const wrong = calls.open(world.name, { ...world.settings, [world.tokenSetting]: "wrong" }, world.repository);
    const refusal = { status: 401, retryable: false, message: expect.stringMatching(new RegExp(world.name, "i")) };
    await expect(wrong.tryCredentials()).rejects.toMatchObject(refusal);
  });

  test("finds the commit of a branch, a tag and HEAD", async () => {
    inCheckout("tag", "-a", "-m", "One", "v1", change.sha);
    inCheckout("push", "origin", "v1");
    expect(await forge.headOf("topic/change")).toBe(change.sha);
    for (const name of ["topic", "v1", "gone"]) expect(await forge.headOf(name), name).toBeNull();
    for (const ref of ["refs/tags/v1", "v1", "refs/heads/topic/change", change.sha]) {
      expect(await forge.commitOf(ref), ref).toBe(change.sha);
    }
    expect(await forge.commitOf("HEAD")).toBe(main);
    for (const ref of ["gone", "1".repeat(40)]) expect(await forge.commitOf(ref), ref).toBeNull();
  });

  test("lists a folder with git's ids and modes", async () => {
    const { entries, truncated } = await forge.listTree(main, "a b");
    const lines = entries.map(({ mode, id, size, path }) => `${mode} ${id} ${size} ${path}`);
    const format = "--format=%(objectmode) %(objectname) %(objectsize) %(path)";
    expect(lines.sort()).toEqual(inCheckout("ls-tree", "-r", format, main, "a b").split("\n").sort());
    expect(truncated).toBe(false);
    for (const name of ["gone", "large.txt"]) expect(await forge.listTree(main, name), name).toBeNull();
  });

  test("lists a tree of more than one page whole", async () => {
    const { entries, truncated } = await forge.listTree(main, "");
    const all = inCheckout("ls-tree", "-r", "--name-only", main).split("\n");
    expect(entries.map(({ path }) => path).sort()).toEqual(all.sort());
    expect(truncated).toBe(false);
  });

  test("gives a full batch of blobs in one request", async () => {
    const batch = (await forge.listTree(main, "many")).entries.slice(0, forge.last.limits.files);
    const blobs = new Map(await forge.readBlobs(main, batch));
    expect(forge.last.requests).toBe(1);
    expect(batch.map(({ id }) => String(Buffer.from(blobs.get(id))))).toEqual(batch.map(({ path }) => `${path}\n`));
  });

  test("gives a blob byte for byte, and in a batch so or not at all", async () => {
    const { entries } = await forge.listTree(main, "a b");
    const blobs = new Map(await forge.readBlobs(main, entries));
    for (const { id, path } of entries) {
      const bytes = [...(FILES[path] ?? Buffer.from("run.sh"))];
      expect(await forge.readBlob(id), path).toEqual(bytes);
      expect(blobs.get(id) ?? bytes, path).toEqual(bytes);
    }
  });

  test("reads texts by path, and says why one has none", async () => {
    const paths = [
      "gone",
      "a b/run.sh",
      "a b/deep/empty",
      "a b/image.png",
      "large.txt",
      "a b",
      "a b/link",
      "a b/é#?%.md",
    ];
    const none = (why) => ({ text: null, why });
    expect(await forge.readTexts(main, paths)).toEqual([
      none("missing"),
      { text: "#!/bin/sh\n" },
      { text: "" },
      none("binary"),
      none("large"),
      none("missing"),
      { text: "run.sh" },
      { text: "\ufeffhé\r\n" },
    ]);
  });

  test("reads a pull request, its paths and the start of its diff", async () => {
    const repo = { full_name: world.repository };
    expect(await forge.readPullRequest(change.number)).toMatchObject({
      number: change.number,
      state: "open",
      head: { ref: "topic/change", sha: change.sha, repo },
      base: { ref: "main", repo },
    });
    expect((await forge.listChangedPaths(change.number)).sort()).toEqual([...ADDED, "a b/run.sh", "run.sh"].sort());
    const diff = await forge.readDiff(change.number, 1000);
    expect(diff).toMatch(/^diff --git /);
    expect(Buffer.byteLength(diff)).toBeLessThanOrEqual(1000);
    expect(await forge.readDiff(change.number, 100_000)).toContain("+added/99.md");
    await expect(forge.readPullRequest(9999)).rejects.toMatchObject({ status: 404, retryable: false });
  });

  test("lists remarks without the pending, the dismissed and the resolved", async () => {
    const { number } = change;
    await world.review(number, { verdict: "reject", body: "Withdrawn", dismissed: true });
    await world.review(number, {
      verdict: "comment",
      body: "",
      line: { path: ADDED[0], body: "Done", resolved: true },
    });
    await world.review(number, { verdict: "reject", body: "Not yet", line: { path: ADDED[1], body: "Rename" } });
    await world.review(number, { verdict: "pending", body: "Thinking" });
    const remarks = (await forge.listRemarks(number)).filter(({ body }) => body);
    const user = { login: world.reviewer };
    expect(remarks.sort((a, b) => a.body.localeCompare(b.body))).toMatchObject([
      { user, body: "Not yet", about: { verdict: "changes requested" } },
      { user, body: "Rename", about: { path: ADDED[1], line: 1, isOutdated: false } },
    ]);
    for (const { writtenAt } of remarks) expect(writtenAt).toBeGreaterThan(Date.now() - 3_600_000);
  });

  test("opens a pull request once, edits it, and finds it even when closed", async () => {
    const head = "swarmdex/one";
    push(head, { "one.txt": "1" });
    await world.sees(head);
    expect(await forge.findPullRequests(head)).toEqual([]);
    const wanted = { head, base: "main", title: "t".repeat(256), body: "First" };
    const pull = await forge.openPullRequest(wanted);
    expect(pull).toMatchObject({ isOpen: true, body: "First", url: expect.stringMatching(`/${pull.number}$`) });
    await expect(forge.openPullRequest(wanted)).rejects.toMatchObject({ retryable: false });

    await forge.editPullRequest(pull.number, { title: "Better", body: "Second" });
    expect(await forge.readPullRequest(pull.number)).toMatchObject({ title: "Better" });
    expect(await forge.findPullRequests(head)).toEqual([{ ...pull, body: "Second" }]);
    await world.closeAndDeleteBranch(pull.number, head);
    expect(await forge.findPullRequests(head)).toEqual([{ ...pull, body: "Second", isOpen: false }]);
  });

  test("posts and edits a comment, and tells its own from another's", async () => {
    const { number } = change;
    const id = await forge.postComment(number, "<!-- mark -->\nOne");
    await world.comment(number, "Another's");
    expect(await forge.editComment(id, "<!-- mark -->\nTwo 🐝")).toBe(true);
    const comments = await forge.listComments(number, Date.now() - 600_000);
    expect(comments).toMatchObject([{ id, body: "<!-- mark -->\nTwo 🐝" }, { body: "Another's" }]);
    expect([await forge.isSelf(comments[0].author), await forge.isSelf(comments[1].author)]).toEqual([true, false]);
    expect(await forge.listComments(number, Date.now() + 600_000)).toEqual([]);
    await world.deleteComment(id);
    expect(await forge.editComment(id, "Three")).toBe(false);
  });

  test("reads the newest status of a name, among many", async () => {
    expect(await forge.readStatus(main, "swarmdex")).toBeNull();
    const status = { context: "swarmdex", description: "Checked", target_url: "https://swarmdex.example/1" };
    for (const state of ["pending", "error", "failure", "success"]) await forge.setStatus(main, { ...status, state });
    for (const context of numbered(55, (index) => `other/${index}`)) {
      await forge.setStatus(main, { context, state: "pending", description: "" });
    }
    const { context, description } = status;
    expect(await forge.readStatus(main, "swarmdex")).toMatchObject({ context, description, state: "success" });
    expect(await forge.readStatus(main, "other/0")).toMatchObject({ state: "pending" });
    expect(await forge.readStatus(main, "other/54")).toMatchObject({ state: "pending" });
  });
}
