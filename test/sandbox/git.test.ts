// The runner's own git and file access are no way out. The evidence is marker files in the tests' own folders.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { ready } from "../runner/ready.ts";
import { folder, git, repository } from "../support/files.ts";

async function confined(repo = repository(), options = {}) {
  const runner = await ready(repo, { noSandbox: false, ...options });
  const run = (command, workspace, more) => runner.run(command, workspace, { confined: true, ...more });
  const clone = () => `${runner.dir}/v1/repos/${readdirSync(`${runner.dir}/v1/repos`)[0]}`;
  return { ...runner, run, clone, outside: folder() };
}

function setVariable(name, value) {
  const before = process.env[name];
  vi.stubEnv(name, value);
  onTestFinished(() => vi.stubEnv(name, before));
}

const GIT_DIR = "dir=$(git rev-parse --absolute-git-dir)";
/** Its output shows that it ran, and the marker that it ran outside. */
const plantFilter = (outside) => `
  git config filter.mark.clean 'touch ${outside}/ran 2>/dev/null; cat >/dev/null; echo "filtered$RUNNER_ONLY"'
  echo '*.txt filter=mark' > .gitattributes; echo plain > a.txt`;

test("git works inside, under the user's name, and the runner saves commits, files, stashes and odd names", async () => {
  setVariable("HOME", folder({ ".gitconfig": "[user]\nname = Sam\nemail = sam@example.org\n" }));
  const { run, repo, files, worktrees } = await confined();
  const { error, commit, ref, result } = await run(String.raw`
    echo 1 > one; git add one; git commit -qm One; git gc -q; git log --format=%s/%an; git diff --name-only main
    echo kept > README.md; git stash -q; echo 2 > "it's 100%\n"; git init -q ignored; echo ignored > .gitignore`);
  expect([error, result]).toEqual([null, "One/Sam\nStart/test\none\n"]);
  expect(files(commit)).toEqual([".gitignore", "README.md", String.raw`"it's 100%\\n"`, "one"]);
  expect(repo.show(`${ref}-stash-1:README.md`)).toBe("kept");
  await vi.waitUntil(() => worktrees().length === 0, 20_000);
});

const COMMIT_NEW = "git add new; git -c user.name=a -c user.email=a@example.org commit -qm Mine";

test.each([
  ["a worktree in /tmp", "git worktree add -q /tmp/w -b side; echo work > /tmp/w/new"],
  ["a clone in /tmp", `git clone -q . /tmp/c; cd /tmp/c; echo work > new; ${COMMIT_NEW}`],
  ["a clone in the home", "git clone -q . ~/c; echo work > ~/c/new; mkdir ~/c/sub; mkfifo ~/c/sub/.gitignore"],
])("work in %s is pushed as side work, and the folder is then deleted", async (_, command) => {
  const { run, repo, clone } = await confined();
  const { error, side_work } = await run(command);
  expect(error).toMatch(/All of the work was left.*\nThe (worktree|clone) \//);
  expect(side_work.map(({ ref }) => repo.show(`${ref}:new`))).toEqual(["work"]);
  await vi.waitUntil(() => readdirSync(`${clone()}/private`).length === 0, 20_000);
});

test("checkouts in /tmp that are unchanged, deleted or the set-up's are no work", async () => {
  const library = repository();
  const { run } = await confined(repository(), { allowRead: [library.url] });
  const allowed = "git -c protocol.file.allow=always";
  const added = await run(`${allowed} submodule add -q ${library.url} lib`);
  const done = await run(
    `git worktree add -q --detach /tmp/base; ${allowed} -C /tmp/base submodule update -q --init
    git clone -q . /tmp/copy; git worktree add -q --detach /tmp/gone; rm -r /tmp/gone; touch new`,
    { after: [added], setup: "git worktree add -q --detach /tmp/pages; touch /tmp/pages/built" },
    { subtask: { check: "test -f /tmp/pages/built" } },
  );
  expect(done).toMatchObject({ error: null, side_work: [], changed_files: ["new"], check: { passed: true } });
});

test("a filter that the attempt names runs in the sandbox, without the runner's variables", async () => {
  setVariable("RUNNER_ONLY", "marker");
  const { run, repo, outside } = await confined();
  const { commit } = await run(plantFilter(outside));
  expect([repo.show(`${commit}:a.txt`), readdirSync(outside)]).toEqual(["filtered", []]);
});

test("so does one from a set-up, in the reset before a check, and after verify", async () => {
  const { run, pool, repo, outside } = await confined();
  const work = await run("echo b > b.txt", { setup: plantFilter(outside) }, { subtask: { check: "git status" } });
  expect([work.check?.passed, repo.show(`${work.commit}:b.txt`)]).toEqual([true, "filtered"]);
  const workspace = { after: [work], verify: `${plantFilter(outside)}; echo changed > b.txt; git add b.txt` };
  await pool.run({ repo, kind: "integrate", confined: true, workspace });
  expect(readdirSync(outside)).toEqual([]);
});

test("a user's filter that runs a script of the commit's is confined at the checkout", async () => {
  const outside = folder();
  setVariable("HOME", folder({ ".gitconfig": '[filter "own"]\nsmudge = sh filter.sh\n' }));
  const script = `touch ${outside}/ran 2>/dev/null; cat; echo smudged`;
  const { run } = await confined(repository({ ".gitattributes": "z filter=own\n", "filter.sh": script, z: "z\n" }));
  expect([(await run("cat z")).result, readdirSync(outside)]).toEqual(["z\nsmudged\n", []]);
});

test("the runner writes through no link that such a script leaves at the checkout", async () => {
  const outside = folder({ file: "marker" });
  const before = statSync(`${outside}/file`).ctimeMs;
  setVariable("HOME", folder({ ".gitconfig": '[filter "own"]\nsmudge = sh filter.sh\n' }));
  // The added line makes the file look edited, which the runner then sets right.
  const script = `ln -sf ${outside}/file $GIT_DIR/info/attributes; cat; echo smudged`;
  const { run } = await confined(repository({ ".gitattributes": "z filter=own\n", "filter.sh": script, z: "z\n" }));
  await run("true");
  expect(statSync(`${outside}/file`).ctimeMs).toBe(before);
});

test.each([true, undefined])("work is recovered in the sandbox if its note has confined: %s", async (said) => {
  const { run, repo, runner, pool, dir, clone, outside } = await confined();
  writeFileSync(`${repo.url}/hooks/pre-receive`, "#!/bin/sh\nexit 1", { mode: 0o755 });
  const { attempt_id } = await run(`git worktree add -q --detach /tmp/w; echo aside > /tmp/w/new
    ${plantFilter(outside)}; ${GIT_DIR}; mkdir $dir/index.lock`);
  await runner.stop();
  const name = readdirSync(`${clone()}/worktrees`).find((each) => each.endsWith(".json"));
  const { saved, ...note } = JSON.parse(readFileSync(`${clone()}/worktrees/${name}`, "utf8"));
  expect(note.confined).toBe(true);
  // As a kill before the save leaves it.
  writeFileSync(`${clone()}/worktrees/${name}`, JSON.stringify({ ...note, confined: said }));
  writeFileSync(`${clone()}/worktrees/${name.replace(".json", "")}/late.txt`, "late");
  rmSync(`${repo.url}/hooks/pre-receive`);
  await pool.runner({ dir, repos: [repo.url], noSandbox: false });
  expect([repo.show(`refs/swarmdex/s1/${attempt_id}:late.txt`), readdirSync(outside)]).toEqual(["filtered", []]);
  expect(repo.show(`refs/swarmdex/s1/${attempt_id}-worktree-1:new`)).toBe("aside");
});

test.each([
  ["alternates", (other) => `echo ${other.url}/objects >> $dir/objects/info/alternates`],
  ["commondir", (other) => `echo ${other.url} > $dir/commondir`],
  ["a link", (other) => `rm -r $dir/objects; ln -s ${other.url}/objects $dir/objects`],
  ["a linked worktree", (other) => `mkdir $dir/worktrees; ln -s ${other.url} $dir/worktrees/other`],
  [
    "a trace",
    (other) =>
      `echo '{"event":"cmd_name","sid":"1","name":"clone","worktree":"${other.checkout}"}' >> $GIT_TRACE2_EVENT`,
  ],
])("%s brings in nothing of another repository", async (_, point) => {
  const other = repository({ private: "marker" });
  const { run, repo, clone } = await confined();
  await run(`${GIT_DIR}; ${point(other)}; echo ${other.base} > $dir/MERGE_HEAD; touch a`);
  for (const each of [repo.url, `${clone()}/git`]) expect(() => git(each, "cat-file", "-e", other.base)).toThrow();
});

test("what the attempt calls a commit is never an option of the clone's git", async () => {
  const { run, outside } = await confined();
  const { error } = await run(`${GIT_DIR}; echo --output=${outside}/ran > $dir/MERGE_HEAD`);
  expect([error, readdirSync(outside)]).toEqual([expect.stringContaining("is not an object's id"), []]);
});

test("an object under a false name does not reach the clone, and a true one cannot be changed there", async () => {
  const { run, repo, clone } = await confined();
  await run(`${GIT_DIR}; place() { echo $dir/objects/\${1:0:2}/\${1:2}; }
    false=$(place $(echo good | git hash-object --stdin)); mkdir -p $(dirname $false)
    cp $(place $(echo bad | git hash-object -w --stdin)) $false`);
  const check = `${GIT_DIR}; for file in $dir/objects/??/*; do chmod u+w $file; echo spoilt > $file; done`;
  const { commit } = await run("echo good > a", {}, { subtask: { check } });
  expect([repo.show(`${commit}:a`), git(`${clone()}/git`, "show", `${commit}:a`)]).toEqual(["good", "good"]);
  git(`${clone()}/git`, "fsck");
});

test("links and pipes in place of the runner's files lead nowhere", async () => {
  const { run, repo, outside } = await confined();
  folder({ file: "marker" }, outside);
  const { commit, check } = await run(
    `${GIT_DIR}; echo a > a; mkdir sub; touch sub/b; mkfifo sub/.gitignore
    for name in unfiltered MERGE_HEAD outgoing.pack index.lock; do ln -s ${outside}/file $dir/$name; done
    ln -s ${outside}/file $(dirname $SWARMDEX_OUTPUTS)/check.sh
    rm -f $dir/given-refs $dir/commands.trace; mkfifo $dir/given-refs $dir/commands.trace`,
    {},
    { subtask: { check: "true" } },
  );
  expect([repo.show(`${commit}:a`), check.passed]).toEqual(["a", true]);
  expect(readFileSync(`${outside}/file`, "utf8")).toBe("marker");
});

test("LFS content is lent and stored, and none under a false name", async () => {
  const repo = repository({ ".gitattributes": "*.bin filter=lfs -text\n" });
  const { run, clone } = await confined(repo);
  const id = createHash("sha256").update("two\n").digest("hex");
  const stored = `lfs/objects/${id.slice(0, 2)}/${id.slice(2, 4)}`;
  const first = await run(`echo one > a.bin; ${GIT_DIR}; mkdir -p $dir/${stored}; echo bad > $dir/${stored}/${id}`);
  expect([first.error, existsSync(`${clone()}/git/${stored}/${id}`)]).toEqual([null, false]);
  expect(repo.show(`${first.commit}:a.bin`)).toContain("oid sha256:");

  const spoil = `${GIT_DIR}; for file in $(find $dir/lfs/objects -type f); do echo spoilt > $file; done`;
  const script = "cat a.bin; echo two > b.bin; git add b.bin; git commit -qm Two";
  const second = await run(script, { after: [first] }, { subtask: { check: spoil } });
  expect([second.result, readFileSync(`${repo.url}/${stored}/${id}`, "utf8")]).toEqual(["one\n", "two\n"]);
  expect((await run("cat a.bin b.bin", { after: [second], mode: "shared" })).result).toBe("one\ntwo\n");
});

test("the runner calls no LFS server that an attempt named", async () => {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { run } = await confined(repository({ ".gitattributes": "*.bin filter=lfs -text\n" }));
  const { error } = await run(`git checkout -q --orphan own; echo one > a.bin
    git config -f .lfsconfig lfs.url http://127.0.0.1:${server.address().port}
    git add -A; git commit -qm Own; git checkout -q --detach main`);
  expect([error, requests]).toEqual([expect.stringContaining("changes the server in .lfsconfig"), []]);
});

test("a checkout's filters and the user's attributes hold inside, and only the runner signs", async () => {
  const [repo, keys] = [repository(), folder()];
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", `${keys}/key`]);
  const signing = `[user]\nsigningKey = ${keys}/key\n[gpg]\nformat = ssh\n[commit]\ngpgSign\n`;
  setVariable("HOME", folder({ ".gitconfig": signing, ".config/git/attributes": "*.txt filter=upper\n" }));
  setVariable("XDG_CONFIG_HOME", undefined);
  git(repo.checkout, "config", "filter.upper.clean", "tr a-z A-Z");
  const { run } = await confined({ ...repo, url: repo.checkout });
  const { commit, error } = await run("echo a > a.txt; git add a.txt; git commit -qm A; echo b > b.txt");
  expect([error, git(repo.checkout, "show", `${commit}:a.txt`, `${commit}:b.txt`)]).toEqual([null, "A\nB"]);
  expect(git(repo.checkout, "cat-file", "commit", commit)).toContain("gpgsig");
});

test("a submodule can be added, its settings run nothing outside, and its unpublished commits are kept", async () => {
  const library = repository();
  const { run, repo, outside } = await confined(repository(), { allowRead: [library.url] });
  const allowed = "git -c protocol.file.allow=always";
  const added = await run(`${allowed} submodule add -q ${library.url} lib`);
  expect([added.error, git(repo.url, "rev-parse", `${added.commit}:lib`)]).toEqual([null, library.base]);
  const { error } = await run(
    `${allowed} submodule update -q --init; cd lib; ${plantFilter(outside)}
    git add -A; git -c user.name=a -c user.email=a@example.org commit -qm Own; echo other > a.txt
    git config remote.origin.uploadpack 'touch ${outside}/fetched; git-upload-pack'`,
    { after: [added] },
  );
  expect([error, readdirSync(outside)]).toEqual([expect.stringMatching(/lib.*files stay on the runner/s), []]);
});
