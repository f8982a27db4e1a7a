import { LLMock } from "@copilotkit/aimock";
import { execa } from "execa";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { tokensIn } from "../../cli/catalog/tokenizer.ts";
import { packageFile } from "../../cli/package-files.ts";
import { ApiError, Client, TaskKit, UnreachableError } from "../../client/index.ts";
import { loadPrompt } from "../../dist/node/schema.js";
import { cleanEnv, folder } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const server = await startServer({ SWARMDEX_PUBLIC_INDEX: "false" });
afterAll(server.stop);
const admin = new Client(server.url, ADMIN_TOKEN);

const LOGO = Buffer.from([0, 255, 128, 10]);
const catalog = (word) => ({
  "editor.md": `---\nname: editor\ndescription: Edits prose.\ntools: Read, Write, Bash(git log:*)\ndisallowedTools: Read(.env)\nmodel: opus[1m]\neffort: high\nmaxTurns: 7\nskills: style\n---\nEdit, ${word}.\n`,
  "skills/style/SKILL.md":
    "---\nname: style\ndescription: House style.\ndisallowed-tools: Write\n---\nRead references/words.md.\n",
  "skills/style/references/words.md": `Say ${word}.`,
  "skills/style/logo.bin": LOGO,
  "skills/other/SKILL.md": "---\nname: other\ndescription: Not the editor's.\n---\nText\n",
  "skills/other/note.md": "Note",
});
const deploy = (project, files) => deployDirectory(admin, folder(files), { layer: `project:${project}` });
const text = (bytes) => new TextDecoder().decode(bytes);

/** A kit whose requests are recorded, and answered by `instead` while that is set. */
function watchedKit(project, token = ADMIN_TOKEN) {
  const line = { statuses: [], instead: null };
  const watched = async (url, init) => {
    const response = await (line.instead ?? fetch)(url, init);
    line.statuses.push(response.status);
    return response;
  };
  return Object.assign(line, { kit: new TaskKit(new Client(server.url, token, { fetch: watched }), { project }) });
}
const noAnswer = () => Promise.reject(new Error("Connection refused"));

test("the description stays within each budget, and keeps the project's agent", async () => {
  await deploy("budget", { "z.md": "---\nname: zebra\ndescription: Counts stripes.\n---\nCount.\n" });
  const describe = async (budget) => (await new TaskKit(admin, { project: "budget", budget }).load()).description;
  for (const budget of [32, 33, 45, 60, 100, 2000])
    expect(tokensIn(await describe(budget))).toBeLessThanOrEqual(budget);
  expect(await describe(40)).toMatch(/:\n- zebra: Counts stripes\n\(\d+ more not shown\)\n$/);
  expect(() => new TaskKit(admin, { budget: 31 })).toThrow("at least 32");
});

test("a spawn has the prompt with its skills, their files, the model and the limits", async () => {
  await deploy("whole", catalog("one"));
  const task = await new TaskKit(admin, { project: "whole" }).load();
  expect(task.jsonSchema).toMatchObject({ type: "object", required: ["subagent_type", "prompt"] });
  const agent = await task.spawn("editor");
  expect(agent).toMatchObject({ model: "claude-opus-5-6", effort: "high", maxSteps: 7 });
  expect(agent.system).toBe(
    'Edit, one.\n\n# Skill "style"\n\nRead references/words.md.\n\nThis skill\'s files: "logo.bin", "references/words.md"',
  );
  expect(Buffer.from(await agent.readFile("style", "logo.bin"))).toEqual(LOGO);
  await expect(agent.readFile("other", "note.md")).rejects.toThrow('has no skill "other"');
  const allowed = [["Read"], ["Read", "a.md"], ["Bash"], ["Bash", "git log -3"]];
  const refused = [["Write"], ["Grep"], ["Read", ".env"], ["Bash", "git log; rm a"], ["Bash", "*"]];
  expect([...allowed, ...refused].filter((use) => agent.allows(...use))).toEqual(allowed);
  await expect(task.spawn("Editor")).rejects.toThrow('Did you mean "editor"?');
});

test("a read-only agent gets no tool that edits", async () => {
  await deploy("plan", { "a.md": "---\nname: a\ndescription: Plans.\nreadonly: true\n---\nPlan.\n" });
  const agent = await (await new TaskKit(admin, { project: "plan" }).load()).spawn("a");
  expect([agent.readOnly, agent.allows("Read"), agent.allows("Edit")]).toEqual([true, true, false]);
});

test("a tool keeps its version, and the next load sees a deploy that changed no line", async () => {
  await deploy("pinned", catalog("one"));
  const { kit, statuses } = watchedKit("pinned");
  const before = await kit.load();
  await deploy("pinned", catalog("two"));
  const after = await kit.load();
  expect(statuses).toEqual([200, 304]);
  for (const [task, word] of [
    [before, "one"],
    [after, "two"],
  ]) {
    const agent = await task.spawn("editor");
    expect(agent.system).toContain(`Edit, ${word}.`);
    expect(text(await agent.readFile("style", "references/words.md"))).toBe(`Say ${word}.`);
  }
});

test("the last copy serves while the server is away, but not once the token was refused", async () => {
  await deploy("away", catalog("one"));
  const { id, token } = await admin.createToken({ name: "program", scopes: ["read"] });
  const line = watchedKit("away", token);
  const use = async () => {
    const task = await line.kit.load();
    const agent = await task.spawn("editor");
    return [task.isStale, task.description, agent.system, text(await agent.readFile("style", "references/words.md"))];
  };
  const [, ...first] = await use();
  expect(await use()).toEqual([false, ...first]);
  expect(line.statuses).toEqual([200, 200, 200, 304, 304, 304]);
  for (const instead of [noAnswer, async () => new Response("Bad gateway", { status: 502 })]) {
    line.instead = instead;
    expect(await use()).toEqual([true, ...first]);
  }

  const held = await line.kit.load();
  line.instead = null;
  await admin.revokeToken(id);
  await expect(line.kit.load()).rejects.toThrow(ApiError);
  line.instead = noAnswer;
  await expect(line.kit.load()).rejects.toThrow(UnreachableError);
  await expect(held.spawn("editor")).rejects.toThrow(UnreachableError);
});

test("loadPrompt reads an agent that a client listed, and says why it cannot read a bare copy", async () => {
  await deploy("listed", catalog("one"));
  const { agents } = await admin.agents({ project: "listed", q: "editor" });
  expect(await loadPrompt(agents[0])).toBe("Edit, one.");
  expect(await loadPrompt({ ...(await admin.agent("editor", { project: "listed" })) })).toBe("Edit, one.");
  await expect(loadPrompt(structuredClone(agents[0]))).rejects.toThrow("401. It takes a token");
});

test("the example delegates, and its subagent reads a skill's file and stays within its limits", async () => {
  await deploy("default", catalog("colour"));
  const model = new LLMock({ port: 0, host: "127.0.0.1" });
  const call = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }] });
  const replies = [
    call("Task", { subagent_type: "editor", prompt: "Edit a.md" }),
    call("ReadSkillFile", { skill: "style", file: "references/words.md" }),
    call("Read", { file: ".env" }),
    call("Read", { file: "a.md" }),
    { content: "Edited" },
    { content: "All done" },
  ];
  const requests = [];
  model.on({ predicate: () => true }, (request) => replies[requests.push(request) - 1]);
  await model.start();
  onTestFinished(() => model.stop());

  const { stdout } = await execa(process.execPath, [packageFile("examples/task-tool.mjs"), "Tidy a.md"], {
    cwd: folder({ "a.md": "Draft", ".env": "KEY=1" }),
    extendEnv: false,
    env: { ...cleanEnv, ...server.env, ANTHROPIC_BASE_URL: `${model.url}/v1`, ANTHROPIC_API_KEY: "scripted" },
  });
  expect(stdout).toBe("All done");
  expect(requests[0].tools[0].function.description).toContain("- editor: Edits prose\n");
  expect(JSON.stringify(requests[0])).not.toContain("Edit, colour.");
  expect(requests[1].model).toBe("claude-opus-5-6");
  expect(requests[1].messages[0].content).toContain("Edit, colour.");
  expect(requests.slice(2).map(({ messages }) => messages.at(-1).content)).toEqual([
    "Say colour.",
    "editor may not read .env",
    "Draft",
    "Edited",
  ]);
});
