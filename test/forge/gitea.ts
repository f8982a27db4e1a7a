// A real Gitea on loopback, with its data in a folder of its own.
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { execa } from "execa";
import { expect, vi } from "vitest";
import { folder, git } from "../support/files.ts";
import { lastingPort } from "../support/ports.ts";

const PASSWORD = "password-for-tests";
const ADMIN = "operator";
const MISSING = `These tests need gitea on the PATH. To get it:
  micromamba create -y -p DIR -c conda-forge gitea
  export PATH="$PATH:DIR/bin"
Under root it runs as the user nobody, who must be able to read DIR.`;

/** Gitea refuses to run as root. */
const owner = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : { uid: process.getuid(), gid: process.getgid() };

const settings = (dir, port, userName) => `RUN_USER = ${userName}
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${dir}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[log]
LEVEL = Warn
`;

/** Retries `check` until it stops throwing, and gives its value. */
export const eventually = (check) => vi.waitFor(check, { timeout: 180_000, interval: 200 });

/** Starts Gitea with one administrator. `stop` removes its folder. */
export async function startGitea() {
  const found = await execa("sh", ["-c", "command -v gitea"], { reject: false });
  if (found.failed) throw new Error(MISSING);

  const dir = mkdtempSync(path.join(tmpdir(), "swarmdex-gitea-"));
  const config = path.join(dir, "app.ini");
  const port = await lastingPort();
  const url = `http://127.0.0.1:${port}`;
  const { stdout: userName } = await execa("id", ["-nu", String(owner.uid)]);
  writeFileSync(config, settings(dir, port, userName));
  for (const file of [dir, config]) chownSync(file, owner.uid, owner.gid);

  const env = { PATH: process.env.PATH, HOME: dir, USER: userName };
  const gitea = (args, options) =>
    execa(found.stdout, ["--config", config, ...args], { ...owner, cwd: dir, env, extendEnv: false, ...options });

  let web = null;
  async function start() {
    web = gitea(["web"], { reject: false, all: true });
    const hasEnded = () => web.exitCode !== null;
    await eventually(() => hasEnded() || fetch(`${url}/api/v1/version`));
    if (hasEnded()) throw new Error(`Gitea did not start: ${(await web).all}`);
  }
  async function kill() {
    web.kill("SIGKILL");
    await web;
  }

  /** Calls to `/api/v1`. `call` gives `{ status, text, json }`, and `api` gives the body of an answer that must be a success. */
  function client(authorization) {
    async function call(method, route, body) {
      const response = await fetch(`${url}/api/v1${route}`, {
        method,
        headers: { authorization, "content-type": "application/json" },
        body: body && JSON.stringify(body),
      });
      const text = await response.text();
      const json = text && /json/.test(response.headers.get("content-type")) ? JSON.parse(text) : undefined;
      return { status: response.status, text, json };
    }
    async function api(method, route, body) {
      const { status, text, json } = await call(method, route, body);
      expect(status, `${method} ${route}: ${text.slice(0, 500)}`).toBeLessThan(300);
      return json ?? text;
    }
    return { call, api, get: (route) => api("GET", route) };
  }

  let tokens = 0;
  async function signIn(login, scopes = ["all"]) {
    const withPassword = client(`Basic ${btoa(`${login}:${PASSWORD}`)}`);
    const made = await withPassword.api("POST", `/users/${login}/tokens`, { name: `token-${++tokens}`, scopes });
    const token = made.sha1;
    const remote = (fullName) => `http://${login}:${token}@127.0.0.1:${port}/${fullName}.git`;
    return { login, token, remote, ...client(`token ${token}`) };
  }

  await gitea(["migrate"]);
  const account = ["--username", ADMIN, "--password", PASSWORD, "--email", `${ADMIN}@example.com`];
  await gitea(["admin", "user", "create", "--admin", ...account]);
  await start();
  const admin = await signIn(ADMIN);

  return {
    url,
    admin,
    /** Another token of an account, as `{ login, token, remote, call, api, get }`. */
    signIn,
    /** Signs in to the web pages. Gives a function that submits a form, for what the API cannot do. */
    async browser({ login }) {
      const cookies = new Map();
      async function send(route, form) {
        const response = await fetch(url + route, {
          ...(form && { method: "POST", body: new URLSearchParams({ ...form, _csrf: cookies.get("_csrf") }) }),
          headers: { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") },
          redirect: "manual",
        });
        for (const line of response.headers.getSetCookie()) cookies.set(...line.split(/[=;]/, 2));
        expect(response.status, `${route}: ${(await response.text()).slice(0, 500)}`).toBeLessThan(400);
      }
      await send("/user/login", { user_name: login, password: PASSWORD });
      await send("/user/settings");
      return send;
    },
    /** A new account, signed in with a token of these scopes. */
    async user(login, scopes) {
      const details = { username: login, email: `${login}@example.com`, password: PASSWORD };
      await admin.api("POST", "/admin/users", { ...details, must_change_password: false });
      return signIn(login, scopes);
    },
    /** A private repository of `user` with one commit on main, and a checkout whose `origin` pushes as that user. */
    async repository(user, name, files = { "README.md": "hello\n" }, options = {}) {
      const details = { name, private: true, default_branch: "main", ...options };
      const { full_name: fullName, clone_url: cloneUrl } = await user.api("POST", "/user/repos", details);
      const route = `/repos/${fullName}`;
      const checkout = folder();
      git(checkout, "init", "-b", "main");
      git(checkout, "remote", "add", "origin", user.remote(fullName));

      /** Commits these files on the checkout's branch, pushes it, and gives the commit. */
      function push(changed, message = "Change files") {
        git(folder(changed, checkout), "add", "-A");
        git(checkout, "commit", "-m", message);
        git(checkout, "push", "origin", "HEAD");
        return git(checkout, "rev-parse", "HEAD");
      }
      const base = push(files, "Start");
      // Gitea takes note of a push in the background.
      await eventually(async () => expect((await user.get(route)).empty).toBe(false));

      return {
        fullName,
        cloneUrl,
        route,
        checkout,
        base,
        push,
        /** `permission` is `read`, `write` or `admin`. */
        invite: ({ login }, permission) => user.api("PUT", `${route}/collaborators/${login}`, { permission }),
        webhook: (target, secret, events = ["push", "issues", "issue_comment", "pull_request"]) =>
          user.api("POST", `${route}/hooks`, {
            type: "gitea",
            active: true,
            events,
            config: { url: target, content_type: "json", secret },
          }),
      };
    },
    kill,
    /** Starts it again after `kill`, on the same port and data. */
    start,
    async stop() {
      await kill();
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
