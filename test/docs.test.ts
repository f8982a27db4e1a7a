import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../cli/package-files.ts";
import { checkGraph, planIn } from "../cli/run/plan-file.ts";
import { readAgentFile } from "../formats/agent-file/agent-file.ts";
import { parseSwarmFile } from "../formats/swarm-file/read.ts";
import { readTemplateFile } from "../formats/template-file.ts";
import { swarmdex } from "./support/command.ts";

const read = (file) => readFileSync(packageFile(file), "utf8");
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(packageFile("docs"), { recursive: true }).map((name) => `docs/${name}`),
].filter((file) => file.endsWith(".md"));
const blocks = (language) =>
  PAGES.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`^\`\`\`(?:${language})\\n(.*?)^\`\`\``, "gms"))].map(([, text]) => [
      page,
      text,
    ]),
  );

test.each(blocks("yaml").filter(([, text]) => /^[^#]/m.test(text.trim())))(
  "the swarm or template in %s is valid",
  (page, text) => {
    // A list alone shows subtasks of a template.
    const whole = text.startsWith("- ") ? `on: { webhook: {} }\nsubtasks:\n${text}` : text;
    const bytes = Buffer.from(whole.replace(/url: \.\S*/, "url: /sample"));
    if (/^(?:on|inputs):/m.test(whole))
      expect(readTemplateFile("swarms/example.yaml", bytes)).toMatchObject({ status: "loaded" });
    else {
      const plan = planIn(parseSwarmFile(bytes, page), page);
      // `run` gives a swarm that names no repository the one that it is run in.
      expect(() => checkGraph({ repo: { url: "/sample" }, ...plan }, page)).not.toThrow();
    }
  },
);

test.each(blocks("md|markdown"))("the agent in %s loads without a repair", (_, text) => {
  expect(readAgentFile("example.md", Buffer.from(text))).toMatchObject({ status: "loaded" });
});

test("the README shows the agents' example as it is", () => {
  expect(read("README.md")).toContain(read("examples/agents.yaml").replace(/^# yaml-language-server.*\n/, ""));
});

test.each(PAGES)("each link in %s leads to a file and a heading", (page) => {
  const anchor = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, target, hash]) => {
    const file = target ? path.join(path.dirname(page), target) : page;
    if (!existsSync(packageFile(file))) return true;
    return hash && ![...read(file).matchAll(/^#+ (.*)$/gm)].some(([, heading]) => anchor(heading) === hash);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the manual names each command, and no other", async () => {
  const { stdout } = await swarmdex(["--help"]);
  const commands = [...stdout.matchAll(/^ {2}([a-z][\w-]+)/gm)]
    .map(([, name]) => name)
    .filter((name) => name !== "help");
  const manual = PAGES.map(read).join("\n");
  const code = [...blocks("sh").map(([, text]) => text), ...manual.match(/`swarmdex [^`]+`/g)].join("\n");
  const named = new Set([...code.matchAll(/(?:^|`)swarmdex ([a-z][\w-]+)/gm)].map(([, name]) => name));
  expect([...named].filter((name) => !commands.includes(name))).toEqual([]);
  expect(commands.filter((name) => !named.has(name) && !manual.includes(`\`${name}\``))).toEqual([]);
});
