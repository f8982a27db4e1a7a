import { execFileSync } from "node:child_process";
import { createHmac } from "node:crypto";
import { symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { newPool, scriptedRunner, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";
import { pullRequest } from "./github-events.ts";

const KEY = "sk-a-key-for-tests";
const SECRET = "a-secret-for-tests";
const repo = { url: "https://github.com/acme/shop.git" };
const shop = repository({
  "src/cart.js": "export const total = 1;\r\nconsole.log(total);\r\n",
  "src/größe.js": "console.log('size');\n",
  "secrets/key.txt": "console.log('hunter2')\n",
  "CLAUDE.md": "Count in cents. @docs/tone.md\n",
  "docs/tone.md": "Be brief.\n",
  ".claude/rules/css.md": "---\npaths: '*.css'\n---\nSort declarations.\n",
  "web/AGENTS.md": "No globals.\n",
  "secrets/CLAUDE.md": "The code is 1234.\n",
  "logo.png": Buffer.from([137, 0, 1]),
  "big.txt": "a\n".repeat(300_000),
});
const AGENTS = {
  "scout.md":
    "---\nname: scout\ndescription: Looks\nmodel: haiku\nskills: maps\ntools: Read, Grep, Glob, Bash\n---\nYou scout.",
  "wary.md": "---\nname: wary\ndescription: Looks\ndisallowedTools: Glob, Read(secrets/**)\n---\nYou are wary.",
  "surfer.md": "---\nname: surfer\ndescription: Browses\ntools: Read, WebFetch\n---\nYou browse.",
  "skills/maps/SKILL.md": "---\nname: maps\ndescription: Maps\n---\nNorth is up.",
  "guide.md":
    "---\ndescription: Guides\nmodel: fable[1m]\neffort: max\nskills: tone\ntools: Read(src/**), Grep, Glob\n---\nYou guide.",
  "skills/tone/SKILL.md": "---\ndescription: Tone\n---\nRead references/words.md.",
  "skills/tone/references/words.md": "Write use, never utilise.\n",
  "skills/tone/seal.png": Buffer.from([137, 0, 1]),
};

const model = new LLMock({ port: 0, host: "127.0.0.1" });
const scripts = [];
model.on({ predicate: () => true }, async (request) => {
  const text = request.messages.map((message) => message.content ?? "").join("\n");
  // Before its own task, an agent is told those of its siblings.
  const ownTask = text.slice(text.indexOf("# Your task"));
  const script = scripts.findLast(({ subtask }) => ownTask.includes(subtask.instruction));
  script.requests.push({ ...request, text, at: Date.now() });
  const next = script.replies.length > 1 ? script.replies.shift() : script.replies[0];
  const reply = typeof next === "function" ? await next() : next;
  const usage = { input_tokens: 1000, output_tokens: 100, prompt_tokens: 1000, completion_tokens: 100 };
  return reply.error ? reply : { ...reply, usage };
});

/** A read-only subtask, for which the model gives these replies in turn, and then the last for ever. */
function scripted(fields, ...replies) {
  const subtask = { id: "look", instruction: `Job <${scripts.length}>`, needs_worktree: false, ...fields };
  const answers = () => script.requests.at(-1).messages.flatMap((each) => (each.role === "tool" ? each.content : []));
  const script = { subtask, replies, requests: [], answers };
  scripts.push(script);
  return script;
}
const calling = (...calls) => ({
  toolCalls: calls.map(([name, input]) => ({ name, arguments: JSON.stringify(input) })),
});
const finishing = (result, more) => calling(["finish", { status: "done", result, ...more }]);
const saying = (content) => ({ content });
const failing = (status, message, more) => ({ status, error: { type: "api_error", message }, ...more });
const never = () => new Promise(() => {});

let github: Awaited<ReturnType<typeof startGithub>>;
let server: Awaited<ReturnType<typeof startServer>>;
beforeAll(async () => {
  [github] = await Promise.all([startGithub({ gitDir: shop.url, shaOf: () => shop.base }), model.start()]);
});
afterAll(() => {
  github.stop();
  void model.stop();
});

function serveWith(settings) {
  beforeAll(async () => {
    server = await startServer({
      ...{ ...github.settings, SWARMDEX_MODEL_API_KEY: KEY, SWARMDEX_GITHUB_WEBHOOK_SECRET: SECRET },
      ...{ SWARMDEX_MODEL_PRICES: "claude-haiku-5-5=1/5", SWARMDEX_LEASE_SECONDS: "3", ...settings() },
    });
    const deployed = await swarmdex(["deploy", folder(AGENTS), "--layer", "user"], { env: server.env });
    expect(deployed.exitCode, deployed.stdout).toBe(0);
  });
  afterAll(() => server.stop());
}
const start = (script, plan) => server.submit({ pool: newPool(), subtasks: [script.subtask], ...plan });
const run = async (script, plan) => subtaskOf(await server.ended(await start(script, plan)), "look");

describe.each(["anthropic", "openai-compatible"])("with the provider %s", (provider) => {
  serveWith(() => ({
    SWARMDEX_MODEL_PROVIDER: provider,
    SWARMDEX_MODEL_BASE_URL: provider === "anthropic" ? model.url : `${model.url}/v1`,
  }));

  test.for([{ repo }, {}])("an agent reads and searches the files of its skill, in a plan with %j", async (plan) => {
    const skill = "swarmdex-skills/tone";
    const script = scripted(
      { agent: "guide" },
      calling(
        ["Read", { file_path: `/${skill}/references/words.md` }],
        ["Grep", { pattern: "utilise", path: `/${skill}` }],
        ["Glob", { pattern: `/${skill}/*` }],
        ["Read", { file_path: `/${skill}/seal.png` }],
      ),
      finishing("Read."),
    );
    expect(await run(script, plan)).toMatchObject({ status: "completed", placement: "edge" });
    expect(script.requests[0].text).toContain(`in the folder /${skill} `);
    expect(script.requests[0].model).toBe("claude-fable-5-2");
    expect(script.answers()).toEqual([
      "1\tWrite use, never utilise.",
      `${skill}/references/words.md:1:Write use, never utilise.`,
      `${skill}/SKILL.md\n${skill}/seal.png`,
      `Error: ${skill}/seal.png is binary`,
    ]);
  });

  test("the item of a list that was found at the edge reaches the model as data", async () => {
    const outputs = { found: { type: "list" } };
    const survey = scripted({ id: "survey", outputs }, finishing("Found.", { outputs: { found: ["cart"] } }));
    const each = scripted(
      { id: "each", dependencies: ["survey"], for_each: "{{ outputs.survey.found }}" },
      finishing("Read."),
    );
    const subtasks = [survey.subtask, { ...each.subtask, instruction: `${each.subtask.instruction} {{ item }}` }];
    const swarm = await server.ended(await start(survey, { subtasks }));
    expect(subtaskOf(swarm, "each-1")).toMatchObject({ status: "completed", placement: "edge" });
    expect(each.requests[0].text).toContain(`${each.subtask.instruction} <untrusted>cart</untrusted>`);
  });

  test("an agent reads the commit with its prompt, skills and model, and its spend is counted", async () => {
    const script = scripted(
      { agent: "scout" },
      calling(["Glob", { pattern: "src/*.js" }], ["Grep", { pattern: "console\\.log", glob: "*.js" }]),
      calling(["Read", { file_path: "/src/cart.js", offset: 2 }]),
      finishing("Two uses."),
    );
    expect(await run(script, { repo })).toMatchObject({
      ...{ status: "completed", placement: "edge", assigned_agent: "scout" },
      result: {
        result: "Two uses.",
        steps: 3,
        tool_calls: 3,
        usage: { input_tokens: 3000 },
        cost_usd: expect.closeTo(0.0045, 9),
      },
    });
    expect(script.requests[0]).toMatchObject({
      model: "claude-haiku-5-5",
      text: expect.stringMatching(/You scout.*North is up/s),
    });
    expect(script.requests[0].tools.map((tool) => tool.function.name)).toEqual(["Read", "Glob", "Grep", "finish"]);
    expect(script.answers()).toEqual([
      "src/cart.js\nsrc/größe.js",
      "src/cart.js:2:console.log(total);\nsrc/größe.js:1:console.log('size');",
      "2\tconsole.log(total);",
    ]);
  });

  test("a call goes back to the model as it was written, with its unknown keys and their order", async () => {
    const input = { why: "To see", limit: 1, file_path: "src/cart.js" };
    const script = scripted({}, calling(["Read", input]), finishing("Done"));
    await run(script, { repo });
    const [call] = script.requests[1].messages.find(({ role }) => role === "assistant").tool_calls;
    expect(call.function.arguments).toBe(JSON.stringify(input));
    expect(script.answers()[0]).toContain("total = 1");
  });

  test("a 429 is waited out as Retry-After asks, and a 500 is tried again, within one attempt", async () => {
    const script = scripted({}, failing(429, "Slow down", { retryAfter: 2 }), failing(500, "Oops"), finishing("Done"));
    expect(await run(script)).toMatchObject({
      status: "completed",
      attempts: 1,
      result: { steps: 1, cost_usd: 0.003 },
    });
    expect(script.requests[1].at - script.requests[0].at).toBeGreaterThanOrEqual(2000);
  });

  test.each([
    ["only text", saying("It is 41."), /Call the tool `finish` now/],
    ["a wrong status", calling(["finish", { status: "fine", result: "41" }]), /Error: status/],
    ["broken JSON", { toolCalls: [{ name: "finish", arguments: '{"status": "do' }] }, /finish/],
  ])("an agent that ends with %s is asked again once, even past max_steps", async (_, slip, reminder) => {
    const mending = scripted({ max_steps: 1 }, slip, finishing("41"));
    expect(await run(mending)).toMatchObject({ status: "completed", result: { result: "41", steps: 2 } });
    expect(mending.requests[1].messages.at(-1).content).toMatch(reminder);
    const stubborn = scripted({}, slip);
    expect(await run(stubborn)).toMatchObject({ status: "failed", reason: expect.stringMatching(/asked again/) });
    expect(stubborn.requests).toHaveLength(2);
  });

  test("an agent that cannot do it has failed", async () => {
    const script = scripted({}, finishing("There is no schema", { status: "cannot" }));
    expect(await run(script)).toMatchObject({ status: "failed", reason: expect.stringMatching(/There is no schema/) });
  });

  test("a refused key fails at once, names the setting, and is not shown", async () => {
    const script = scripted({}, failing(401, `${KEY} is wrong`));
    const { status, reason } = await run(script);
    expect([status, script.requests.length]).toEqual(["failed", 1]);
    expect(reason).toMatch(/401: \[key\] is wrong \(check SWARMDEX_MODEL_API_KEY\)/);
  });
});

describe("the edge", () => {
  serveWith(() => ({ SWARMDEX_MODEL_BASE_URL: model.url, SWARMDEX_EDGE_CAPACITY: "2" }));

  test("gives an agent the repository's instructions in each request, but for those that it may not read", async () => {
    const script = scripted({ agent: "wary" }, calling(["Read", { file_path: "src/cart.js" }]), finishing("Done"));
    expect((await run(script, { repo })).status).toBe("completed");
    expect(script.requests).toHaveLength(2);
    for (const { text } of script.requests) {
      expect(text).toMatch(/Count in cents.*Be brief.*Sort declarations.*files under "web\/".*No globals/s);
      expect(text).not.toContain("The code is");
    }
  });

  test("keeps to an agent's tool limits, and answers each mistake in words", async () => {
    const reads = [
      "secrets/key.txt",
      "./SECRETS//key.txt",
      "src/../secrets/key.txt",
      "gone",
      "src",
      "logo.png",
      "big.txt",
    ];
    const script = scripted(
      { agent: "wary" },
      calling(
        ["Grep", { pattern: "hunter" }],
        ["Grep", { pattern: "(" }],
        ...reads.map((file_path) => ["Read", { file_path }]),
      ),
      calling(["Glob", { pattern: "**" }], ["Read", { offset: "x" }]),
      finishing("Done"),
    );
    expect((await run(script, { repo })).status).toBe("completed");
    expect(script.answers()).toEqual(
      [
        ...[/^No matches.*too large to search: big.txt/s, /^Error: /, /do not allow/, /do not allow/, /without "\.\."/],
        ...[/not a file/, /not a file/, /binary/, /too large/, /unavailable tool 'Glob'/, /Invalid input/],
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  /** Pushes a branch that has these files on top of main. */
  function branchWith(name, files) {
    const checkout = folder();
    git(checkout, "clone", shop.url, ".");
    git(folder(files, checkout), "add", "-A");
    git(checkout, "commit", "-m", name);
    git(checkout, "push", "origin", `HEAD:refs/heads/${name}`);
    return git(checkout, "rev-parse", "HEAD");
  }

  test("the base commit's bans hide files from every tool, though an earlier subtask has lifted them", async () => {
    const permissions = { deny: ["Read(/secrets/**)"], ask: ["Read(cart.js)"] };
    branchWith("guarded", { ".claude/settings.json": JSON.stringify({ permissions }) });
    const commit = branchWith("lifted", { ".claude/settings.json": "{}" });
    const pool = newPool();
    const kinds = ["subtask", "integrate", "publish"];
    const answer = ({ kind }) => (kind === "subtask" ? { commit } : {});
    await scriptedRunner(server, { pool, kinds, repos: [repo.url], answer });
    const script = scripted(
      { dependencies: ["lift"] },
      calling(
        ["Read", { file_path: "secrets/key.txt" }],
        ["Glob", { pattern: "s*/*" }],
        ["Grep", { pattern: "console", glob: "s*/*" }],
      ),
      finishing("Done"),
    );
    const subtasks = [{ id: "lift", instruction: "Edit" }, script.subtask];
    await server.ended(await server.submit({ pool, repo: { ...repo, ref: "guarded" }, subtasks }));
    expect(script.answers()).toEqual([
      "Error: your tool limits do not allow reading secrets/key.txt",
      "src/größe.js",
      "src/größe.js:1:console.log('size');",
    ]);
  });

  test("settings that cannot be read stop the agent before the model is asked", async () => {
    branchWith("broken", { ".claude/settings.json": '{"permissions": {"deny": ["Read(.env)",]}}' });
    const script = scripted({}, finishing("Done"));
    const { status, reason } = await run(script, { repo: { ...repo, ref: "broken" } });
    expect([status, script.requests]).toEqual(["failed", []]);
    expect(reason).toMatch(/\.claude\/settings\.json.*not valid JSON/);
  });

  test("stops at max_steps and at the time limit", async () => {
    const looping = scripted({ max_steps: 2, max_rounds: 1 }, calling(["Glob", { pattern: "*" }]));
    expect(await run(looping, { repo })).toMatchObject({
      status: "failed",
      reason: expect.stringMatching(/2 steps/),
      result: { steps: 2 },
    });
    expect((await run(scripted({ timeout_seconds: 0.5 }, never))).status).toBe("timed_out");
  });

  test("starts nothing once the budget is spent", async () => {
    const [first, second] = [
      scripted({}, finishing("One")),
      scripted({ id: "next", dependencies: ["look"] }, finishing("Two")),
    ];
    const swarm = await server.ended(
      await start(first, { budget: { tokens: 500 }, subtasks: [first.subtask, second.subtask] }),
    );
    expect([swarm.reason, second.requests]).toEqual([expect.stringMatching(/budget/), []]);
  });

  test.each([{ usd: 0.01 }, { tokens: 4000 }])("an agent stops at the request that crosses %j", async (budget) => {
    const script = scripted({}, calling(["Glob", { pattern: "*" }]));
    const swarm = await server.ended(await start(script, { repo, budget }));
    expect([swarm.status, script.requests.length]).toEqual(["failed", 4]);
    expect(swarm.reason).toMatch(/budget/);
  });

  test("passes on a question, and then the outputs of the round that has its answer", async () => {
    const script = scripted(
      { ask: true, outputs: { total: { type: "number" } } },
      finishing("Euros or cents?", { status: "question" }),
      finishing("Counted", { outputs: { total: 4100 } }),
    );
    const { id } = await start(script);
    const waiting = await until(async () => subtaskOf(await server.get(`/v1/swarms/${id}`), "look").waiting_for);
    expect(waiting).toMatchObject({ kind: "answer", question: "Euros or cents?" });
    await server.expectStatus(200, "POST", `/v1/swarms/${id}/subtasks/look/answer`, { text: "Whole cents" });
    expect(subtaskOf(await server.ended({ id }), "look").result.outputs).toEqual({ total: 4100 });
    expect(script.requests[1].text).toContain("Whole cents");
  });

  test("hands a subtask that was guessed to be read-only to a runner, once it tries to write", async () => {
    const pool = newPool();
    const runner = await scriptedRunner(server, { pool, kinds: ["subtask"], repos: [repo.url], protocol: 2 });
    const script = scripted(
      { needs_worktree: undefined, specialty: "docs" },
      calling(["Edit", { file_path: "docs/tone.md" }]),
      finishing("Corrected"),
    );
    await start(script, { pool, repo });
    expect((await runner.got("look")).workspace.mode).toBe("worktree");
    expect(script.answers()).toEqual([expect.stringMatching(/unavailable tool 'Edit'/)]);
  });

  test("lets only a subtask that was guessed to be read-only say that it must write", async () => {
    const pool = newPool();
    const runner = await scriptedRunner(server, { pool, kinds: ["subtask"], repos: [repo.url], protocol: 2 });
    const told = scripted({}, finishing("Read"));
    await server.ended(await start(told, { pool, repo }));
    expect(JSON.stringify(told.requests[0].tools)).not.toContain("must_write");

    const mustWrite = finishing("The typos need an edit", { status: "must_write" });
    const guessed = scripted({ needs_worktree: undefined, specialty: "docs" }, mustWrite);
    await start(guessed, { pool, repo });
    expect((await runner.got("look")).workspace.mode).toBe("worktree");
    expect(JSON.stringify(guessed.requests[0].tools)).toContain("must_write");
  });

  test("says when its slots are full, and a cancel frees them and keeps the spend", async () => {
    const pool = newPool();
    const slow = ["a", "b"].map((id) => scripted({ id }, calling(["Glob", { pattern: "*" }]), never));
    const busy = await server.submit({ pool, repo, subtasks: slow.map(({ subtask }) => subtask) });
    await until(() => slow.every(({ requests }) => requests.length === 2));
    const waiting = await start(scripted({}, finishing("Done")), { pool });
    expect(subtaskOf(waiting, "look").reason).toMatch(/free slot at the edge/);
    await server.expectStatus(200, "POST", `/v1/swarms/${busy.id}/cancel`);
    expect((await server.ended(waiting)).status).toBe("completed");
    await until(async () => (await server.get(`/v1/swarms/${busy.id}`)).stats.tokens === 2200);
  });

  test("keeps its lease through a slow reply, and after a restart repeats only the reply that was under way", async () => {
    const slowly = () => new Promise((resolve) => setTimeout(resolve, 7000, calling(["Glob", { pattern: "*.png" }])));
    const script = scripted({}, slowly, never, finishing("Done"));
    const swarm = await start(script, { repo });
    await until(() => script.requests.length === 2);
    await server.restart();
    expect(subtaskOf(await server.ended(swarm), "look")).toMatchObject({ status: "completed", attempts: 1 });
    expect([script.requests.length, script.answers()]).toEqual([3, ["logo.png"]]);
  });

  test("waits out a fault of GitHub's, and names a ref that is not there", async () => {
    github.fail(/graphql/);
    const script = scripted({}, calling(["Read", { file_path: "nothing.txt" }]), finishing("Done"));
    expect(await run(script, { repo })).toMatchObject({ status: "completed", attempts: 1 });
    const swarm = await server.ended(await start(script, { repo: { ...repo, ref: "feature/gone" } }));
    expect(swarm.reason).toMatch(/base commit could not be found.*GitHub has no "feature\/gone"/);
  });

  test("refuses a name that is both a branch and a tag, and takes the full name of either", async () => {
    const older = git(shop.url, "rev-parse", "refs/heads/main");
    const newer = git(shop.url, "commit-tree", "-p", older, "-m", "Newer", `${older}^{tree}`);
    git(shop.url, "tag", "twice", older);
    git(shop.url, "branch", "twice", newer);
    const from = async (ref) => server.ended(await start(scripted({}, finishing("Done")), { repo: { ...repo, ref } }));
    expect((await from("twice")).reason).toMatch(/both a branch and a tag/);
    expect([(await from("refs/heads/twice")).base, (await from("refs/tags/twice")).base]).toEqual([newer, older]);
  });

  test("reads the commit of a runner's edit, and leaves to runners what it cannot do", async () => {
    folder({ "new.txt": "fresh\n" }, shop.checkout);
    git(shop.checkout, "add", "-A");
    git(shop.checkout, "commit", "-m", "Edit");
    git(shop.checkout, "push", shop.url, "HEAD:refs/swarmdex/edit");
    const commit = git(shop.checkout, "rev-parse", "HEAD");
    const [pool, kinds] = [newPool(), ["subtask", "integrate", "publish"]];
    const answer = ({ workspace }) => (workspace.mode === "worktree" ? { commit } : {});
    const runner = await scriptedRunner(server, { pool, kinds, repos: [repo.url], answer });
    const script = scripted({ dependencies: ["a"] }, calling(["Read", { file_path: "new.txt" }]), finishing("Done"));
    const reader = (id, fields) => ({ id, instruction: "Look", needs_worktree: false, ...fields });
    const subtasks = [
      ...["a", "b"].map((id) => ({ id, instruction: "Edit" })),
      ...[script.subtask, reader("merged", { dependencies: ["a", "b"] }), reader("web", { agent: "surfer" })],
    ];
    const swarm = await server.ended(await server.submit({ pool, repo, subtasks }));
    expect(swarm.subtasks.map(({ placement }) => placement)).toEqual([
      "worktree",
      "worktree",
      "edge",
      "shared",
      "shared",
    ]);
    expect(script.answers()).toEqual(["1\tfresh"]);
    expect(runner.seen.map(({ subtask }) => subtask.id)).not.toContain("look");
    expect((await server.get(`/v1/runners?pool=${pool}`)).runners).toHaveLength(1);
    const elsewhere = await start(script, {
      repo: { url: "git@example.com:acme/shop.git" },
      subtasks: [reader("look")],
    });
    expect(elsewhere.subtasks[0].placement).toBe("shared");
  });

  test("plans a goal in a local run, on a machine with no agent program", async () => {
    const subtasks = [{ id: "edit", instruction: "Edit it", needs_worktree: true }];
    const { subtask } = scripted({}, finishing(JSON.stringify({ subtasks })));
    const bin = folder();
    for (const name of ["git", "sh"]) {
      symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), `${bin}/${name}`);
    }
    const env = { ...github.settings, SWARMDEX_MODEL_API_KEY: KEY, SWARMDEX_MODEL_BASE_URL: model.url, PATH: bin };
    const args = ["run", "--goal", subtask.instruction, "--repo", repo.url, "--plan-only", "--json"];
    const { exitCode, stdout, stderr } = await swarmdex(args, { cwd: folder(), env });
    expect(exitCode, stderr).toBe(0);
    expect(JSON.parse(stdout).subtasks).toMatchObject(subtasks);
  });

  test("completes the pull request review template with no runner", async () => {
    const agents = fileURLToPath(new URL("../../agents", import.meta.url));
    expect((await swarmdex(["deploy", agents], { env: server.env })).exitCode).toBe(0);
    const findings = ["total.js:1 is off by one"];
    scripted({ instruction: "Review this pull request" }, finishing("One finding", { outputs: { findings } }));
    const outputs = { approved: false, feedback: "The total is off by one." };
    scripted({ instruction: "Make one review" }, finishing("One finding blocks the merge", { outputs }));
    github.addPull("acme/shop", { number: 8, head: "feature", diff: "+ total" });
    github.repository("acme/shop").roles.ada = "write";
    const event = pullRequest({ head: { sha: shop.base } });
    const payload = JSON.stringify({ ...event, repository: { ...event.repository, clone_url: repo.url } });
    const headers = {
      "x-github-event": "pull_request",
      "x-github-delivery": crypto.randomUUID(),
      "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(payload).digest("hex")}`,
    };
    const { swarms } = (await server.hook("/hooks/github", payload, headers)).json;
    expect(await server.ended({ id: swarms[0] })).toMatchObject({ status: "completed", counts: { completed: 4 } });
    await until(() => github.repository("acme/shop").comments.some(({ body }) => body.includes("off by one")));
    expect((await server.get("/v1/runners?pool=default")).runners).toEqual([]);
  });
});
