// A stand-in for GitHub's API on loopback, written from its documentation.
import { verify } from "node:crypto";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { repositoryContents } from "./github-contents.ts";

export const GITHUB_TOKEN = "github_pat_for_tests";
export const INSTALLATION = 77;
const INSTALLATION_TOKEN = "ghs_for_tests";
const PERSON = { id: 1, login: "maintainer", type: "User" };
const BOT = { id: 2, login: "swarmdex[bot]", type: "Bot" };

const BASE_ROLES = { maintain: "write", triage: "read" };

const invalid = (c, message) => c.json({ message: "Validation Failed", errors: [{ code: "custom", message }] }, 422);
const tooLong = (text, most) => [...(text ?? "")].length > most;

function page(c, items) {
  const size = Math.min(Number(c.req.query("per_page") ?? 30), 100);
  const start = (Number(c.req.query("page") ?? 1) - 1) * size;
  return c.json(items.slice(start, start + size));
}

/** `app` is `{ id, publicKey }`. `shaOf(branch)` gives a branch's commit. Every repository exists, with the files of `gitDir`; state is by name. */
export async function startGithub({ app, gitDir, onlyCommit, shaOf = () => "a".repeat(40) } = {}) {
  const repositories = new Map();
  const requests = [];
  const contents = repositoryContents(gitDir, onlyCommit);
  let faults = [];
  let lastId = 1000;

  function repository(name) {
    if (!repositories.has(name)) repositories.set(name, { comments: [], statuses: [], pulls: [], roles: {} });
    return repositories.get(name);
  }
  const nameOf = (c) => `${c.req.param("owner")}/${c.req.param("repo")}`;
  const repoOf = (c) => repository(nameOf(c));
  const pullOf = (c) => repoOf(c).pulls.find(({ number }) => number === Number(c.req.param("number")));

  /** `from` names a fork. `reviews`, `comments` and `files` are served as given; a comment with `resolved` is a resolved thread. */
  function addPull(name, { head, base = "main", from = name, ...fields }) {
    const end = (full_name, ref) => ({
      ref,
      label: `${full_name.split("/")[0]}:${ref}`,
      get sha() {
        return shaOf(ref);
      },
      repo: { full_name, clone_url: `https://github.com/${full_name}.git`, fork: full_name !== name },
    });
    const number = fields.number ?? ++lastId;
    const pull = {
      ...{ number, state: "open", title: "A change", body: null, user: PERSON, author_association: "OWNER" },
      ...{ html_url: `https://github.com/${name}/pull/${number}`, head: end(from, head), base: end(name, base) },
      ...{ reviews: [], comments: [], files: [], diff: "", ...fields },
    };
    repository(name).pulls.push(pull);
    return pull;
  }
  const shown = ({ reviews, comments, files, diff, ...pull }) => pull;

  function isSignedByApp(jwt) {
    const [header, claims, signature] = jwt.split(".");
    if (!app || !signature) return false;
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, "base64url"));
    const signed = verify(
      "sha256",
      Buffer.from(`${header}.${claims}`),
      app.publicKey,
      Buffer.from(signature, "base64url"),
    );
    return signed && String(iss) === String(app.id) && exp - iat <= 660;
  }

  const api = new Hono();
  api.notFound((c) => c.json({ message: "Not Found" }, 404));
  api.use(async (c, next) => {
    const line = `${c.req.method} ${c.req.path}`;
    requests.push({ line, method: c.req.method, at: Date.now() });
    const token = c.req.header("authorization")?.split(" ")[1] ?? "";
    const user = { [GITHUB_TOKEN]: PERSON, [INSTALLATION_TOKEN]: BOT }[token];
    if (!c.req.header("user-agent")) return c.text("Request forbidden by administrative rules.", 403);
    if (/^\/app\/|\/installation$/.test(c.req.path) ? !isSignedByApp(token) : !user)
      return c.json({ message: "Bad credentials" }, 401);
    c.set("user", user);
    const fault = faults.find(({ pattern, times }) => times > 0 && pattern.test(line));
    if (!fault) return next();
    fault.times -= 1;
    if (fault.acts) await next();
    await fault.meanwhile?.();
    c.res = Response.json(fault.body ?? { message: fault.message }, { status: fault.status, headers: fault.headers });
  });

  api.get("/user", (c) =>
    c.get("user") === BOT ? c.json({ message: "Resource not accessible by integration" }, 403) : c.json(PERSON),
  );
  api.post(`/app/installations/${INSTALLATION}/access_tokens`, (c) => {
    const expires_at = new Date(Date.now() + 3_600_000).toISOString();
    return c.json({ token: INSTALLATION_TOKEN, expires_at, permissions: {}, repository_selection: "all" }, 201);
  });

  // Two queries are asked: for files, and for a pull request's review threads, paged backwards.
  api.post("/graphql", async (c) => {
    const { variables } = await c.req.json();
    if (variables.f0) return c.json({ data: { repository: contents.blobs(variables) } });
    const { owner, repo, number, before } = variables;
    const { comments } = repository(`${owner}/${repo}`).pulls.find((pull) => pull.number === number);
    const end = Number(before ?? comments.length);
    const start = Math.max(0, end - 100);
    const nodes = comments.slice(start, end).map(({ id, resolved = false }) => ({
      isResolved: resolved,
      comments: { nodes: [{ fullDatabaseId: String(id ?? 0) }] },
    }));
    const pageInfo = { hasPreviousPage: start > 0, startCursor: String(start) };
    return c.json({ data: { repository: { pullRequest: { reviewThreads: { pageInfo, nodes } } } } });
  });

  const repos = api.basePath("/repos/:owner/:repo");
  repos.get("/", (c) => c.json({ full_name: nameOf(c), default_branch: repoOf(c).defaultBranch ?? "main" }));
  repos.get("/commits/:ref", contents.commit);
  repos.get("/git/trees/:sha", contents.tree);
  repos.get("/git/blobs/:sha", contents.blob);
  repos.get("/installation", (c) => c.json({ id: INSTALLATION }));

  // `roles` is by login. Anyone else can read, as in a public repository, and `null` is a login that is no user.
  repos.get("/collaborators/:login/permission", (c) => {
    const { login } = c.req.param();
    const { [login]: role = "read" } = repoOf(c).roles;
    if (role === null) return c.json({ message: `${login} is not a user` }, 404);
    return c.json({ permission: BASE_ROLES[role] ?? role, role_name: role, user: { login } });
  });

  repos.get("/issues/:number/comments", (c) => {
    const since = c.req.query("since") ?? "";
    const all = repoOf(c).comments.filter(({ issue }) => issue === Number(c.req.param("number")));
    return page(
      c,
      all.filter(({ updated_at = since }) => updated_at >= since),
    );
  });
  repos.post("/issues/:number/comments", async (c) => {
    const { body } = await c.req.json();
    if (tooLong(body, 65_536)) return invalid(c, "body is too long (maximum is 65536 characters)");
    const issue = Number(c.req.param("number"));
    const comment = { id: ++lastId, issue, body, user: c.get("user"), updated_at: new Date().toISOString() };
    repoOf(c).comments.push(comment);
    return c.json(comment, 201);
  });
  repos.patch("/issues/comments/:id", async (c) => {
    const { body } = await c.req.json();
    const comment = repoOf(c).comments.find(({ id }) => id === Number(c.req.param("id")));
    if (!comment) return c.notFound();
    if (tooLong(body, 65_536)) return invalid(c, "body is too long (maximum is 65536 characters)");
    return c.json(Object.assign(comment, { body, updated_at: new Date().toISOString() }));
  });

  repos.get("/commits/:sha/statuses", (c) =>
    page(
      c,
      repoOf(c)
        .statuses.filter(({ sha }) => sha === c.req.param("sha"))
        .reverse(),
    ),
  );
  repos.post("/statuses/:sha", async (c) => {
    const status = { id: ++lastId, sha: c.req.param("sha"), ...(await c.req.json()) };
    const { statuses } = repoOf(c);
    if (!["error", "failure", "pending", "success"].includes(status.state))
      return invalid(c, "state is not in the list");
    if (tooLong(status.description, 140)) return invalid(c, "description is too long (maximum is 140 characters)");
    if (/[\u{10000}-\u{10ffff}]/u.test(status.description))
      return invalid(c, "description doesn't accept 4-byte Unicode");
    if (statuses.filter(({ sha, context }) => sha === status.sha && context === status.context).length >= 1000)
      return invalid(c, "This SHA and context has reached the maximum number of statuses.");
    statuses.push(status);
    return c.json(status, 201);
  });

  repos.get("/pulls", (c) => {
    const { head, state = "open" } = c.req.query();
    const matches = (pull) => (!head?.includes(":") || pull.head.label === head) && [pull.state, "all"].includes(state);
    return page(c, repoOf(c).pulls.filter(matches).map(shown).reverse());
  });
  repos.post("/pulls", async (c) => {
    const { title, body, head, base } = await c.req.json();
    if (!title || !head || !base) return invalid(c, "title, head and base are required");
    if (tooLong(title, 256)) return invalid(c, "title is too long (maximum is 256 characters)");
    if (tooLong(body, 65_536)) return invalid(c, "body is too long (maximum is 65536 characters)");
    if (repoOf(c).pulls.some((pull) => pull.state === "open" && pull.head.ref === head && pull.base.ref === base))
      return invalid(c, `A pull request already exists for ${c.req.param("owner")}:${head}.`);
    return c.json(shown(addPull(nameOf(c), { title, body, head, base, user: c.get("user") })), 201);
  });
  repos.get("/pulls/:number", (c) => {
    const pull = pullOf(c);
    if (!pull) return c.notFound();
    if (!c.req.header("accept")?.includes("diff")) return c.json(shown(pull));
    if (pull.diff.split("\n").length > 20_000)
      return c.json({ message: "Sorry, the diff exceeded the maximum number of lines (20000)" }, 406);
    return c.body(pull.diff, 200, { "content-type": "application/vnd.github.v3.diff; charset=utf-8" });
  });
  repos.patch("/pulls/:number", async (c) => {
    const { title, body } = await c.req.json();
    const pull = pullOf(c);
    if (!pull) return c.notFound();
    if (tooLong(title, 256)) return invalid(c, "title is too long (maximum is 256 characters)");
    if (tooLong(body, 65_536)) return invalid(c, "body is too long (maximum is 65536 characters)");
    return c.json(shown(Object.assign(pull, { title, body })));
  });
  repos.get("/pulls/:number/:part{reviews|comments|files}", (c) => {
    const items = pullOf(c)?.[c.req.param("part")];
    if (!items) return c.notFound();
    return page(c, c.req.query("direction") === "desc" ? items.toReversed() : items);
  });

  const { server, port } = await new Promise((resolve) => {
    const options = { fetch: api.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false };
    const server = serve(options, ({ port }) => resolve({ server, port }));
  });
  const url = `http://127.0.0.1:${port}`;

  return {
    ...{ url, requests, repository, addPull },
    settings: { SWARMDEX_GITHUB_API_URL: url, SWARMDEX_GITHUB_TOKEN: GITHUB_TOKEN },
    /** Answers requests whose "METHOD /path" matches with an error. With `acts`, after doing what they ask. */
    fail(pattern, fault = {}) {
      faults.push({ pattern, times: 1, status: 502, message: "Server Error", ...fault });
    },
    recover() {
      faults = [];
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
