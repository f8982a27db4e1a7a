import fc from "fast-check";
import { expect, test } from "vitest";
import { readDirectory } from "../../cli/catalog/read-directory.ts";
import { readAgentFile } from "../../formats/agent-file/agent-file.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";

const file = (header) => `---\nname: scout\n${header}\n---\nLook.\n`;
const read = (header, name = "scout.md") => readAgentFile(name, Buffer.from(file(header)));
const EXAMPLE = "Finds owners. Such as:\n\n<example>\nContext: a leak\nuser: who?\nmodel: none\n</example>";

test.each([
  ["Triggers on: 'who', 'where'"],
  ["Note: see https://example.com #2"],
  ["[Beta] Finds owners"],
  ["[Beta]"],
  ["**Always** first"],
  ["`git blame` expert"],
  ["@mentions owners"],
  ['"Who" or "where"'],
  ["Finds owners\nacross repositories"],
  ["Finds owners:\n- of files\n- of tests"],
  ["Asks.\nuser: who?\nassistant: Kim\nuser: why?"],
  [EXAMPLE],
  ["'Finds a file's owner'", "Finds a file's owner"],
  ['"Answers "who?" in C:\\src"', 'Answers "who?" in C:\\src'],
  ["\n  Good at: owners", "Good at: owners"],
  ["|\nNot indented", "Not indented"],
  [">- On one line", "On one line"],
])("the description %j is recovered, with the keys around it", (written, description = written) => {
  const reading = read(`description: ${written}\ncolor: teal\ntools:\n  - Grep\nmodel: haiku`);
  expect(reading).toMatchObject({
    status: "repaired",
    message: expect.stringMatching(/^Line 3: `description`/),
    definition: { description, allowed_tools: ["Grep"], model: "haiku" },
  });
  expect(JSON.parse(reading.header).color).toBe("teal");
});

test.each([
  ["  tools: Grep", ["Grep"], []],
  ["tools:Grep", ["Grep"], []],
  ["tools:\n\t- Grep", ["Grep"], []],
  ["tools: Grep\ntools: Grep", ["Grep"], []],
  ["tools: Bash(echo a: b)", ["Bash(echo a: b)"], []],
  ["tools: *\n  disallowedTools: Bash", [], ["Bash"]],
  ["<example>\ntools: Bash\n</example>\ntools: Grep", ["Grep"], []],
  ["<example>\nuser: never closed\ntools: Grep", ["Grep"], []],
  ["hint: [a] [b]\nAllowed Tools: grep", ["Grep"], []],
  ["tools:\n  grep: true\n  bash: false", ["Grep"], ["Bash"]],
  ["tools: {edit: false}", [], ["Edit", "Write", "NotebookEdit"]],
  ["tools: {'*': false}", [], ["*"]],
  ["tools: {}", [], ["*"]],
])("the limits in %j are recovered", (header, allowed_tools, disallowed_tools) => {
  expect(read(`description: Looks.\n${header}`)).toMatchObject({
    status: "repaired",
    message: expect.stringMatching(/^Line \d/),
    definition: { allowed_tools, disallowed_tools },
  });
});

test.each([
  ["description: >\n  Looks.\n  tools: Grep", 5],
  ["description: |\n  Looks.\n  disallowedTools: Bash\ntools: '*'", 5],
  ['description: "Looks.\n  tools: Grep"', 4],
  ["description: Looks. tools: Grep, Read", 3],
  ["description: Looks.\n<example>\ntools: Grep\n</example>", 5],
  ["description: Looks.\n<example>\ntools: Bash\ntools: Grep", 6],
  ["description: Looks.\nmetadata:\n  tools: Grep", 5],
  ["description: Looks.\ntools = Grep", 4],
  ["description: Looks.\n- tools: Grep", 4],
  ["description: Looks.\ntols: Grep", 4],
  ["description: Looks.\ntools: '*'\ndissalowedTools: Bash", 5],
  ["description: Looks.\ntools: Grep disallowedTools: Bash", 4],
  ["description: Looks.\ntools: all except Bash", 4],
  ["description: Looks.\ntools: Read, Grep, never Bash", 4],
  ["description: Looks.\ntools: All tools apart from Bash", 4],
  ["description: Looks.\ntools: Read, Grep; Bash disabled", 4],
  ["description: Looks.\ntools: Read, Grep // Bash", 4],
  ["description: Looks.\nlocked:true", 4],
  ["description: |\n  Looks.\n  locked: true", 5],
  ["description: Looks.\n---\nlocked: true", 4],
  ["description: Looks.\ntools: {patch: false}", 4],
  ["description: Looks.\ntools: {bash: false, bash: true}", 4],
  ["description: a: b\nrisky: &risky [Bash]\ndisallowedTools: *risky", 5],
  ["description: a: b\nbase: &base {maxTurns: 1}\n<<: *base", 5],
  ["description: Looks.\n---\nMore.\ntools: Grep", 4],
  ["description: Looks.\n\nYou never push.\n", 5],
  ["description: Looks.\ncolor: red\n\n# Rules\n\nNever push.\n", 8],
])("%j could widen access, and is refused at its line", (header, line) => {
  expect(read(header)).toMatchObject({ status: "refused", message: expect.stringMatching(`^Line ${line}: `) });
});

test.each([
  "description: |\n  Looks.\n  Tools: Terraform, Helm",
  "description: |\n  <example>\n  tools: Grep\n  </example>",
  "description: Looks.\nmcp-servers:\n  docs:\n    tools: [find]",
  "description: Looks.\n# tools: Grep\ntoolchain: rust",
])("%j sets no limit, and loads", (header) => {
  expect(read(header)).toMatchObject({ status: "loaded", definition: { allowed_tools: [] } });
});

test.each([
  ["tools: Read Grep mcp__wiki__find own_tool", ["Read", "Grep", "mcp__wiki__find", "own_tool"]],
  ["tools: Read, docker compose, git", ["Read", "docker", "compose", "git"]],
  ["tools: Read Bash(git log:*)", ["Read", "Bash(git log:*)"]],
  ["tools:\n  - Read Grep", ["Read", "Grep"]],
])("%j is a list of names, and no sentence", (header, allowed_tools) => {
  expect(read(`description: Looks.\n${header}`)).toMatchObject({ status: "loaded", definition: { allowed_tools } });
});

test.each([
  ["description: Ships.\ndisalowed-tools: Bash", 4],
  ["description: >\n  Ships.\n  disallowed-tools: Bash", 5],
  ["description: Ships.\nmetadata:\n  disallowed-tools: Bash", 5],
  ["description: Ships.\n---\ndisallowed-tools: Bash", 4],
  ["description: Ships.\nhook:\n  PreToolUse:\n    - matcher: Bash", 4],
  ["description: Ships.\ndisable-model-invocation:true", 4],
  ["description: >\n  Ships.\n  disable-model-invocation: true", 5],
])("a skill with %j would lose a limit, and is refused at its line", (header, line) => {
  const reading = read(header, "skills/scout/SKILL.md");
  expect(reading).toMatchObject({ status: "refused", message: expect.stringMatching(`^Line ${line}: `) });
});

test("a skill's keys that bind no agent may stand anywhere", () => {
  expect(read("description: Ships.\nmetadata:\n  tools: Grep", "skills/scout/SKILL.md").status).toBe("loaded");
});

test("a description that goes on after a # is kept whole", () => {
  expect(read("description: Counts the # of rows").definition.description).toBe("Counts the # of rows");
  expect(read("description: Counts rows # a note").definition.description).toBe("Counts rows");
});

test("whatever surrounds a limit, the file keeps it or is refused", () => {
  const noise = fc.array(
    fc.constantFrom(
      "<example>",
      "</example>",
      "user: hi",
      "prose",
      "",
      "a: |",
      "b:",
      'c: "x',
      'y"',
      "d: [",
      "]",
      "- e",
    ),
    { maxLength: 4 },
  );
  const limit = fc.constantFrom("tools: Grep", "  tools: Grep", "\ttools: [Grep]", "allowed-tools:\n- Grep");
  const keepsLimit = fc.property(noise, limit, noise, (before, tools, after) => {
    const reading = read(["description: Looks: hard", ...before, tools, ...after].join("\n"));
    if (reading.status !== "refused") expect(reading.definition.allowed_tools).toContain("Grep");
  });
  fc.assert(keepsLimit, { seed: 4, numRuns: 500 });
});

test("Copilot's tools and models get our names, and no more than they had", () => {
  const tools = "tools: [read, search, edit/editFiles, execute/runTests, docs/*, docs/find]";
  expect(read(`description: Looks.\n${tools}\nmodel: [Claude Opus 4.5, GPT-5]`, "a.agent.md").definition).toMatchObject(
    {
      allowed_tools: ["Read", "Grep", "Glob", "Edit", "Write", "execute/runTests", "mcp__docs", "mcp__docs__find"],
      model: "opus",
    },
  );
  expect(read("description: Looks.\ntools: [problems]\nmodel: GPT-5", "a.agent.md").definition).toMatchObject({
    allowed_tools: ["problems"],
    model: null,
  });
  expect(read("description: Looks.\ntools: Read, shell").definition.allowed_tools).toEqual(["Read", "shell"]);
});

test("prompts, pages and templates are no agents, and a comment may precede a header", () => {
  const text = file("description: Looks.");
  const { files } = readDirectory(
    folder({
      ".claude/commands/a.md": text,
      ".github/ISSUE_TEMPLATE/bug.md": file("about: Bugs"),
      "a.prompt.md": text,
      "guide.md": "---\ntitle: Guide\ndescription: How to.\n---\nText",
      "z.md": `<!-- generated -->\n\n${text}`,
    }),
  );
  expect(files.map(({ status }) => status)).toEqual(["skipped", "skipped", "skipped", "skipped", "repaired"]);
});

test("check needs no server, and fails on a refused file or a folder without agents", async () => {
  const good = { "a.md": file("description: Good at: looking") };
  const [repaired, refused, empty] = await Promise.all([
    swarmdex(["check", folder(good)]),
    swarmdex(["check", folder({ ...good, "b.md": "---\ntools: [\n---\nLook." }), "--json", "--strict"]),
    swarmdex(["check", folder()]),
  ]);
  expect(repaired).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^repaired {2}a.md: Line 3/) });
  expect([refused.exitCode, empty.exitCode]).toEqual([1, 1]);
  expect(JSON.parse(refused.stdout)).toMatchObject({
    deployable: false,
    files: [{ status: "repaired" }, { status: "refused" }],
  });
});

const EDITING = ["Edit", "Write", "MultiEdit", "NotebookEdit"];

test.each([
  ["readonly: true", [...EDITING, "Bash"]],
  ["read_only: yes\nhint: a: b", [...EDITING, "Bash"]],
  ["permissionMode: plan", [...EDITING, "Bash"]],
  ["readonly: true\ntools: Read, Write, Bash(git diff:*)", ["Write"]],
  ["permission:\n  edit: deny\n  webfetch: ask\n  bash: allow\n  doom_loop: ask", [...EDITING, "WebFetch"]],
  ["permission:\n  bash:\n    '*': allow\n    git push: deny", ["Bash"]],
  ["permission: {'*': deny, read: allow}\ntools: Read, Bash", ["Bash"]],
  ["permissions:\n  - {action: shell, resource: '*', effect: deny}", ["Bash"]],
  ["permissions:\n  deny: ['Bash(rm:*)', Write]", ["Bash(rm:*)", "Write"]],
])("another program's limit, %j, holds here too", (header, disallowed_tools) => {
  expect(read(`description: Looks.\n${header}`)).toMatchObject({
    status: "repaired",
    message: expect.stringMatching(/Line 4: read `\w+` as a ban/),
    definition: { disallowed_tools },
  });
});

test.each([
  "readonly: false",
  "readonly: true\ntools: Read",
  "permissionMode: acceptEdits",
  "permission: {edit: allow}",
  "permissions: {contents: read}",
])("%j takes no tool away", (header) => {
  expect(read(`description: Looks.\n${header}`)).toMatchObject({
    status: "loaded",
    definition: { disallowed_tools: [] },
  });
});

test.each([
  "permission:\n  bash:\n    *: deny",
  "permission: {edit: denied}",
  "permission:\nedit: deny",
  "permission: edit deny",
])("the unreadable limit %j refuses the file", (header) => {
  expect(read(`description: Looks.\n${header}`)).toMatchObject({
    status: "refused",
    message: expect.stringMatching(/^Line \d/),
  });
});

test.each([
  ["tools: All tools", []],
  ["tools: [all]", []],
  ["tools: inherit", []],
  ["tools: none", ["*"]],
  ["disallowedTools: all", ["*"]],
  ["disallowedTools: None", []],
])("the words in %j are no tool's name", (header, disallowed_tools) => {
  expect(read(`description: Looks.\n${header}`).definition).toMatchObject({ allowed_tools: [], disallowed_tools });
});

test("a plugin's lone command and a misnamed skill do not become agents", () => {
  const command = Buffer.from("---\ndescription: Ships\n---\nShip $ARGUMENTS");
  expect(readAgentFile("plugins/git/commands/ship.md", command).status).toBe("skipped");
  expect(read("description: Looks.", "commands/scout.md").status).toBe("loaded");
  expect(read("description: Looks.", "skills/scout/skill.md")).toMatchObject({
    status: "refused",
    message: expect.stringContaining("SKILL.md"),
  });
});
