import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { findProtectedFiles } from "../../runner/sandbox/protected-files.ts";
import { SYSTEM_FOLDERS } from "../../runner/sandbox/tools.ts";
import { openTestSandbox, temporaryFolder } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

function write(root, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    writeFileSync(path.join(root, name), text, { mode: 0o755 });
  }
  return root;
}

function useHome(files, onPath = []) {
  const home = write(temporaryFolder("/var/tmp"), files);
  vi.stubEnv("HOME", home);
  for (const name of ["NVM_DIR", "PYENV_ROOT", "CARGO_HOME", "RUSTUP_HOME", "XDG_CONFIG_HOME"])
    vi.stubEnv(name, undefined);
  vi.stubEnv("PATH", [...onPath.map((folder) => path.join(home, folder)), process.env.PATH].join(":"));
  return home;
}

test("the home and the temporary folder are private, and last for the attempt", async () => {
  const home = useHome({ ".netrc": "marker" });
  const [one, other] = [await openTestSandbox(), await openTestSandbox()];
  await one.sh("echo a > ~/kept; echo b > $TMPDIR/kept; echo c > work");
  expect((await one.sh("cat ~/.netrc ~/kept /tmp/kept")).stdout).toBe("a\nb\n");
  expect((await other.sh(`cat ~/kept /tmp/kept ${one.directory}/work`)).stdout).toBe("");
  expect(readdirSync(home)).toEqual([".netrc"]);
  expect(readFileSync(`${one.directory}/work`, "utf8")).toBe("c\n");
  await one.place.close();
  expect(readdirSync(one.state).sort()).toEqual(["scratch", "work"]);
});

test("a process that starts beside another has private folders which that one cannot touch", async () => {
  const { sh, directory } = await openTestSandbox();
  const first = sh("touch ~/mine /tmp/mine ready; until [ -e done ]; do sleep 0.02; done");
  await vi.waitUntil(() => existsSync(`${directory}/ready`), 20_000);
  expect((await sh("ls ~/mine /tmp/mine; touch done")).stdout).toBe("");
  await first;
  expect((await sh("ls ~/mine /tmp/mine")).exitCode).toBe(0);
});

test("a read-only checkout cannot be written", async () => {
  const { sh, directory } = await openTestSandbox({ readOnly: true });
  expect((await sh("touch new")).stderr).toContain("Read-only file system");
  expect(readdirSync(directory)).toEqual([]);
});

test.each(["parent", "root"])(
  "allowing the %s folder shows neither the state, a repository nor the home",
  async (kind) => {
    const files = { note: "public", "state/other/a": "marker", "repo/a": "marker", "home/a": "marker" };
    const parent = write(temporaryFolder("/var/tmp"), files);
    vi.stubEnv("HOME", `${parent}/home`);
    const state = `${parent}/state`;
    const allowRead = [kind === "root" ? "/" : parent];
    const { sh } = await openTestSandbox({ state, hidden: [state, `${parent}/repo`], allowRead });
    const { stdout } = await sh(`touch own && cd ${parent} && cat ${Object.keys(files).join(" ")}; touch new repo/new`);
    expect(stdout).toBe("public");
    expect([`${parent}/new`, `${parent}/repo/new`].filter(existsSync)).toEqual([]);
  },
);

test("settings that not everyone may read are closed, to root too", async () => {
  const settings = write(temporaryFolder(), { open: "", "app/key": "", "private/key": "" });
  chmodSync(settings, 0o755);
  chmodSync(`${settings}/app/key`, 0o640);
  chmodSync(`${settings}/private`, 0o700);
  expect((await findProtectedFiles([settings])).sort()).toEqual([`${settings}/app/key`, `${settings}/private`]);
  const { sh } = await openTestSandbox();
  expect((await sh("test -s /etc/passwd && ! test -s /etc/shadow")).exitCode).toBe(0);
});

test("so are such files in any system folder, but for the attempt's own and those that the runner allows", async () => {
  const names = ["open", "app/key", "private/key", "allowed", "state[1]/work/own"];
  const system = write(temporaryFolder("/var/tmp"), Object.fromEntries(names.map((name) => [name, `${name}\n`])));
  chmodSync(system, 0o755);
  chmodSync(`${system}/private`, 0o700);
  for (const name of ["app/key", "allowed", "state[1]/work/own"]) chmodSync(`${system}/${name}`, 0o600);
  // It stands in for /opt, which the test must not write to.
  SYSTEM_FOLDERS.push(system);
  onTestFinished(() => SYSTEM_FOLDERS.pop());
  const { sh } = await openTestSandbox({ state: `${system}/state[1]`, allowRead: [`${system}/allowed`] });
  const { stdout } = await sh(`cd ${system}; cat ${names.map((name) => `'${name}'`).join(" ")}`);
  expect(stdout).toBe("open\nallowed\nstate[1]/work/own\n");
});

test("tools in the home work, without the credentials beside them", async () => {
  const node = ".nvm/versions/node/v22";
  const secrets = [`${node}/etc/npmrc`, ".cargo/credentials.toml", ".local/share/keyring", ".volta/hooks.json"];
  const home = useHome(
    {
      [`${node}/lib/tool.sh`]: "#!/bin/sh\necho nvm",
      [`${node}/bin/.keep`]: "",
      ".local/bin/.keep": "",
      ".local/share/pipx/linted/bin/linted": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/text"',
      ".local/share/pipx/linted/lib/text": "pipx\n",
      ".pyenv/shims/shimmed": "#!/bin/sh\nexec ~/.pyenv/versions/3/run",
      ".pyenv/versions/3/run": "#!/bin/sh\necho pyenv",
      ".cargo/bin/built": "#!/bin/sh\necho cargo",
      ...Object.fromEntries(secrets.map((file) => [file, "marker"])),
    },
    ["shell/bin", ".local/bin", ".pyenv/shims", ".cargo/bin"],
  );
  // As fnm does, which puts a link for each shell on PATH.
  symlinkSync(`${home}/${node}`, `${home}/shell`);
  symlinkSync("../lib/tool.sh", `${home}/${node}/bin/tool`);
  symlinkSync(`${home}/.local/share/pipx/linted/bin/linted`, `${home}/.local/bin/linted`);
  const { sh } = await openTestSandbox();
  const { stdout } = await sh(
    `tool; linted; shimmed; built; cd; cat ${secrets.join(" ")}; mkdir .cargo/registry && echo ok`,
  );
  expect(stdout).toBe("nvm\npipx\npyenv\ncargo\nok\n");
});

test("git is shown from any folder of the PATH, and nothing beside it", async () => {
  useHome({ "tools/git": "#!/bin/sh\necho own git", "tools/note": "marker" }, ["tools"]);
  const { sh } = await openTestSandbox();
  expect((await sh("git; cat ~/tools/note")).stdout).toBe("own git\n");
});

test("mise learns the user's versions, and none of their variables", async () => {
  useHome({ ".config/mise/config.toml": '[tools]\nnode = "22"\n[env]\nKEY = "marker"\n' });
  const { sh } = await openTestSandbox();
  expect((await sh("cat ~/.config/mise/config.toml")).stdout.trim()).toBe('[tools]\nnode = "22"');
});

test("variables that name hidden folders are pointed at private ones", async () => {
  const { sh } = await openTestSandbox();
  const env = { TMPDIR: "/var/hidden", GOPATH: "/var/hidden", XDG_CACHE_HOME: "/usr/cache", HOME: "/var/hidden" };
  expect(await sh('mktemp && cd && mkdir -p "$GOPATH/a" "$XDG_CACHE_HOME/a"', { env })).toMatchObject({ exitCode: 0 });
});

test("a link left on the way to a mount point leads nowhere at the next start", async () => {
  const outside = temporaryFolder("/var/tmp");
  const { sh, state, scratchDir } = await openTestSandbox({ state: temporaryFolder("/tmp") });
  expect((await sh(`mv ${state} /tmp/moved && ln -s ${outside} ${state}`)).exitCode).toBe(0);
  expect((await sh(`touch own && ln -s ${outside} ${scratchDir}/link`)).exitCode).toBe(0);
  expect(readdirSync(outside)).toEqual([]);
  await expect(sh("true", { access: { readable: [`${scratchDir}/link`] } })).rejects.toThrow("does not follow");
});

test("an archive of another owner's files unpacks", async () => {
  const { sh, directory } = await openTestSandbox();
  execFileSync("tar", ["-cf", `${directory}/a.tar`, "--owner=1234", "-C", write(temporaryFolder(), { a: "A" }), "a"]);
  expect(await sh("tar -xf a.tar && cat a")).toMatchObject({ exitCode: 0, stdout: "A" });
});
