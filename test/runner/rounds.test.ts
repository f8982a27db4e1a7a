import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { startCommand } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { ready } from "./ready.ts";
import { assignment, scriptedPool, TOKEN, until } from "./scripted-pool.ts";

const checked = (check) => ({ subtask: { check } });
const after = (last, more) => ({ after: [last], start: last.start, ...more });

describe("a check", () => {
  test("runs on the pushed commit, and what it writes is not saved", async () => {
    const { run, files } = await ready(repository({ a: "" }));
    const check = 'test -z "$(git status --porcelain)"; git rev-parse HEAD; echo "$SWARMDEX_ROUND"; touch junk';
    const result = await run("touch new", {}, { ...checked(check), round: 3 });
    expect(result.check).toEqual({ passed: true, exit_code: 0, output: `${result.commit}\n3` });
    expect(files(result.ref)).toEqual(["a", "new"]);
  });

  test.each([
    ["a worktree", { mode: "worktree" }],
    ["a shared checkout", { mode: "shared" }],
    ["no repository", null],
  ])("fails under pipefail and leaves the attempt a success, in %s", async (_, workspace) => {
    const { pool, repo } = await ready();
    const check = String.raw`touch junk; printf '1%%\r9%%\r\033[31mred\033[0m\r\n' >&2; (exit 7) | cat; echo never`;
    const result = await pool.run({ repo: workspace && repo, workspace, ...checked(check) });
    expect(result).toMatchObject({ success: true, ref: null, check: { passed: false, exit_code: 7, output: "red" } });
    const next = await pool.run({ repo: workspace && repo, workspace, run: "test ! -e junk" });
    expect(next.error).toBeNull();
  });

  test("does not follow a failure", async () => {
    const { run } = await ready();
    expect(await run("exit 1", {}, checked("true"))).toMatchObject({ success: false, check: null });
  });

  test("that fails in the same way prints the same in each round, with paths from the checkout", async () => {
    const { run } = await ready();
    const failing = checked('echo "at $PWD/src/a.js:3 file://$PWD/b.mjs"; ./absent');
    const [first, second] = [await run("true", {}, failing), await run("true", {}, failing)];
    expect(first.check.output).toMatch(/^at \.\/src\/a\.js:3 \.\/b\.mjs\ncheck\.sh: line 1: /);
    expect(second.check).toEqual(first.check);
  });

  test("has a time limit of its own", async () => {
    const { run } = await ready();
    const result = await run("touch new", {}, { ...checked("echo began; sleep 60"), timeout_seconds: 2 });
    const check = { passed: false, exit_code: null, output: "began\nThe check timed out after 2 s" };
    expect(result).toMatchObject({ success: true, timed_out: false, changed_files: ["new"], check });
  });

  test("gives the end of a long output, with secrets masked", async () => {
    const { run } = await ready();
    const { check } = await run("true", {}, checked(`seq 100000; echo ${TOKEN}; exit 1`));
    expect(check.output).toMatch(/^\[earlier output is left out\]\n98\d{3}\n.*\n100000\n\*\*\*$/s);
    expect(Buffer.byteLength(check.output)).toBeLessThanOrEqual(8192);
  });

  test("sees what set-up made, and no ignored file of the subtask's", async () => {
    const { run } = await ready(repository({ ".gitignore": "deps\n*.dat\n" }));
    const setup = "mkdir deps tools; touch deps/one tools/two";
    const command = "touch own.dat; echo tools >> .gitignore";
    const { check } = await run(command, { setup }, checked("ls deps/one tools/two; test -e own.dat"));
    expect(check).toMatchObject({ passed: false, exit_code: 1 });
    expect(check.output).toMatch(/^deps\/one\ntools\/two\n.*removed before it ran: own\.dat$/);
  });

  test("sees the dependencies that the subtask installed, and not its build or its local sources", async () => {
    const ignored = "node_modules\npackage-lock.json\n.pnp.*\nvendor/*\ndeps\nenv\ndist\nlocal_settings.py\n";
    const { run } = await ready(repository({ ".gitignore": ignored, "src/a": "" }));
    const kept = "node_modules/a/i.js web/node_modules/b/i.js package-lock.json .pnp.cjs vendor/c/c.php py/bin/pytest";
    const gone = "dist/a.js env/keys.py local_settings.py src/deps/e.js";
    const make = `for f in ${kept} ${gone} py/pyvenv.cfg; do mkdir -p $(dirname $f); touch $f; done`;
    const list = `for f in ${kept} ${gone}; do if [ -e $f ]; then echo $f; fi; done`;
    const { check } = await run(`${make}; echo '*' > py/.gitignore`, {}, checked(list));
    expect(check.output.split("\n")).toEqual(kept.split(" "));
  });

  test("cannot pass on a source file that git ignores by accident", async () => {
    const { run } = await ready(repository({ ".gitignore": "lib/\n" }));
    const result = await run("mkdir lib; touch lib/a.js", {}, checked("test -e lib/a.js"));
    expect(result).toMatchObject({ success: false, check: null, error: expect.stringContaining("lib/a.js") });
  });

  test("that is killed with its runner loses no work and adds none", async () => {
    const [pool, dir, marks, repo] = [await scriptedPool(), folder(), folder(), repository({ a: "" })];
    const flags = ["--dir", dir, "--repo", repo.url, "--listen", 0, "--executors", "command"];
    const first = startCommand(["runner", ...flags], { env: { SWARMDEX_URL: pool.url, SWARMDEX_TOKEN: TOKEN } });
    await first.printed(/is registered/);
    const killed = assignment({ repo, run: "touch new", ...checked(`touch junk ${marks}/began; rm new; sleep 60`) });
    await pool.deliver([killed]);
    await until(() => readdirSync(marks).length > 0);
    await first.stop("SIGKILL");
    await pool.runner({ dir, repos: [repo.url] });
    expect(git(repo.url, "ls-tree", "--name-only", killed.workspace.push_ref)).toBe("a\nnew");
  });
});

test.each([
  [String.raw`printf '\xef\xbb\xbf{\r\n"n": 1\r\n}\r\n' > "$F"`, { n: 1 }, null],
  [String.raw`printf '\xff\xfe{\0}\0' > "$F"`, {}, null],
  [`echo '{"n": ["a", [[1]]]}' > "$F"`, { n: ["a", null] }, null],
  [`echo '{"n": ["a/${TOKEN}.json"]}' > "$F"`, null, /wrong data: "a\/\*\*\*\.json"/],
  [
    `echo '{"n": [3.10, 12345678901234567890], "m": 2.50}' > "$F"`,
    { n: ["3.10", "12345678901234567890"], m: 2.5 },
    null,
  ],
  ["true", null, /was not written/],
  ['touch "$F"', null, /is empty/],
  ['mkfifo "$F"', null, /not a plain file/],
  [`echo '{"n": ${TOKEN}}' > "$F"`, null, /one JSON object: Unexpected token 'r'$/],
  ['seq 1000000 > "$F"', null, /larger than the limit of 1 MiB/],
  [`printf '{"n": "%0300000d"}' 1 > "$F"`, null, /larger than the limit of 256 KiB/],
])("the outputs of: %s", async (script, outputs, error) => {
  const pool = await scriptedPool();
  await pool.runner();
  const result = await pool.run({ run: `F=$SWARMDEX_OUTPUTS; ${script}`, subtask: { outputs: { n: {} } } });
  expect([result.success, result.outputs]).toEqual([true, outputs]);
  expect(result.outputs_error).toEqual(error && expect.stringMatching(error));
});

describe("a later round", () => {
  test("counts from the subtask's start on any runner, and leaves one commit", async () => {
    const { run, repo } = await ready(repository({ a: "" }));
    const sides = await Promise.all(["l", "r"].map((id) => run(`touch ${id}`, {}, { id })));
    const first = await run("echo 1 > one", { after: sides });
    const second = await (await ready(repo)).run("cp one two", after(first));
    expect(second).toMatchObject({ start: first.start, changed_files: ["one", "two"] });
    expect(second.diff).toMatch(/b\/one.*b\/two/s);
    expect(git(repo.url, "log", "--format=%s", `${first.start}..${second.ref}`)).toBe("a: run cp one two");
  });

  test("reports no commit if it changes nothing, and its commit if it undoes everything", async () => {
    const { run, repo } = await ready();
    const first = await run("touch one");
    expect(await run("true", after(first))).toMatchObject({ success: true, commit: null, start: null });
    const undone = await run("rm one", after(first));
    expect(undone).toMatchObject({ commit: expect.any(String), start: repo.base, changed_files: [], diff: "" });
  });

  test("that finishes without a change takes the word Unfinished out of the history", async () => {
    const { run, repo } = await ready();
    const second = await run("true", after(await run("touch one; exit 1")));
    expect(second.changed_files).toEqual(["one"]);
    expect(git(repo.url, "log", "--format=%s", `${repo.base}..${second.commit}`)).toBe("a: run true");
  });

  test("keeps the commits that the subtask made itself", async () => {
    const { run, repo } = await ready();
    const second = await run("touch two", after(await run("touch one; git add one; git commit -qm Mine")));
    expect(git(repo.url, "log", "--format=%s", `${repo.base}..${second.commit}`)).toBe("a: run touch two\nMine");
  });

  test("finds its work where set-up writes over it", async () => {
    const { run, repo } = await ready();
    const setup = "echo default > config; touch made";
    const first = await run("echo mine >> config", { setup });
    const second = await run("echo more >> config", after(first, { setup }));
    expect([second.changed_files, repo.show(`${second.ref}:config`)]).toEqual([["config"], "default\nmine\nmore"]);
  });

  test("of a resolver is held to the conflicts that the first round left", async () => {
    const { run, repo } = await ready(repository({ a: "", b: "" }));
    const sides = await Promise.all(["l", "r"].map((id) => run(`echo ${id} | tee a b`, {}, { id })));
    const first = await run("echo lr > a; exit 1", { after: sides, conflicts: "keep" });
    const other = await ready(repo);
    const second = await other.run("touch c", after(first, { conflicts: "keep" }));
    expect(second.error).toBe("Conflict markers are left in b");
    const third = await (await ready(repo)).run("echo lr > b", after(second, { conflicts: "keep" }));
    expect(third).toMatchObject({ error: null, changed_files: ["a", "b", "c"] });
    expect(git(repo.url, "log", "-1", "--format=%P", third.ref)).toBe(sides.map(({ commit }) => commit).join(" "));
  });
});

test("a review reads the work's commit, even when the base has moved", async () => {
  const { run } = await ready();
  const [work, moved] = [await run("touch one"), await run("touch two")];
  const review = await run(
    "git rev-parse HEAD",
    { mode: "shared", after: [work], base: moved.commit },
    { phase: "review" },
  );
  expect(review.result).toBe(`${work.commit}\n`);
});
