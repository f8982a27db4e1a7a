import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isToolAllowed } from "../../schema/catalog/agent.ts";
import { KNOWN_TOOLS } from "../../schema/catalog/tools.ts";
import { toolsGained } from "../../schema/catalog/widened.ts";
import { EDITING_TOOLS, OFFERED_TOOLS } from "../../schema/tool-rules/rule.ts";
import { fitsWildcard } from "../../schema/tool-rules/wildcard.ts";

const grants = (rules, use) => isToolAllowed({ allowed_tools: [rules].flat(), disallowed_tools: [] }, use);
const bans = (rules, use) => !isToolAllowed({ allowed_tools: [], disallowed_tools: [rules].flat() }, use);

test.for([
  ["Bash(npm run build)", "Bash(npm run build)", true],
  ["Bash(npm run build)", "Bash(npm run build --watch)", false],
  ["Bash(git log:*)", "Bash(git log)", true],
  ["Bash(git log:*)", "Bash(git  log -5)", true],
  ["Bash(git log:*)", "Bash(git logs)", false],
  ["Bash(rm:*)", "Bash(rm -rf x)", true],
  ["Bash(ls *)", "Bash(ls)", true],
  ["Bash(ls *)", "Bash(lsof)", false],
  ["Bash(ls*)", "Bash(lsof)", true],
  ["Bash(git * main)", "Bash(git push origin main)", true],
  ["Bash(git log * main)", "Bash(git log main)", false],
  ["Bash(* --help *)", "Bash(npm --help)", false],
  ["Bash(git:* push)", "Bash(git push)", false],
  ["Bash(npm test:*)", "Bash(NODE_ENV=test timeout -s KILL 30 npm test 2>&1)", true],
  ["Bash(grep:*)", "Bash(xargs grep x)", true],
  ["Bash(grep:*)", "Bash(xargs -n1 grep x)", false],
  ["Bash(*)", "Bash(anything)", true],
  ["Read(.env)", "Read(api/.env)", true],
  ["Read(./.env)", "Read(src/../.env)", true],
  ["Read(.env)", "Read(.envrc)", false],
  ["Read(/secrets/**)", "Read(secrets/a/b)", true],
  ["Read(/secrets/**)", "Read(vendor/secrets/a)", false],
  ["Read(secrets/)", "Read(secrets/a)", true],
  ["Read(src/*.ts)", "Read(src/a/b.ts)", false],
  ["Read(src/**/*.ts)", "Read(src/b.ts)", true],
  ["Read(*.{pem,key})", "Read(a/b.key)", true],
  ["Read(key[0-9].?)", "Read(key7.a)", true],
  ["Read(key[!0-9])", "Read(key7)", false],
  ["Read(app/[id]/**)", "Read(app/[id]/page.tsx)", true],
  ["Edit(./Finance (2024)/**)", "Edit(Finance (2024)/a)", true],
  ["Read(~/.ssh/**)", "Read(~/.ssh/id)", true],
  ["Read(//etc/**)", "Read(//etc/passwd)", true],
  ["Read(//etc/**)", "Read(etc/passwd)", false],
  ["WebFetch(domain:example.com)", "WebFetch(https://EXAMPLE.com.:8080/a)", true],
  ["WebFetch(domain:example.com)", "WebFetch(domain:example.com)", true],
  ["WebFetch(domain:example.com)", "WebFetch(https://example.com@other.test/)", false],
  ["WebFetch(domain:example.com)", "WebFetch(https://api.example.com)", false],
  ["WebFetch(domain:*.example.com)", "WebFetch(https://a.b.example.com)", true],
  ["WebFetch(domain:*.example.com)", "WebFetch(https://example.com)", false],
  ["WebFetch(domain:example.*)", "WebFetch(https://example.other.test)", false],
  ["WebFetch(domain:*)", "WebFetch(https://a.b.test)", true],
  ["mcp__wiki", "mcp__wiki__get", true],
  ["mcp__wiki", "mcp__wikis__get", false],
  ["mcp__wiki__get_*", "mcp__wiki__get_page", true],
  ["mcp__wiki__get", "mcp__wiki__get__all", false],
])("in either list, whether %s fits %s is %s", ([rule, use, fits]) => {
  expect([grants(rule, use), bans(rule, use)]).toEqual([fits, fits]);
});

test.for([
  ["Bash(rm:*)", "Bash(FOO=bar rm x)"],
  ["Bsah(rm:*)", "Bash(rm x)"],
  ["Bash.", "Bash"],
  ["bash(rm:*)", "Bash(rm x)"],
  ["Bash(find:*)", "Bash(find . -delete)"],
  ["Bash(rm", "Bash(ls)"],
  ["Bash(command:rm *)", "Bash(ls)"],
  ["Read .env", "Grep"],
  ["Read(**)", "Grep"],
  ["Read(secrets/**)", "Read(vendor/secrets/a)"],
  ["Read(secrets/**)", "Grep(Secrets/a)"],
  ["Read(secrets/**)", "Write(secrets/a)"],
  ["Read(//**/.env)", "Read(a/.env)"],
  ["Read(//etc/**)", "Read(/etc/passwd)"],
  ["Edit(docs/**)", "Write(docs/a)"],
  ["WebFetch(https://example.com/*)", "WebFetch(https://example.com/a)"],
  ["Web*", "WebSearch"],
  ["Read(.env, .env.local)", "Read(.env)"],
  ["Read(*.{pem,key},.env)", "Read(.env)"],
  ['Read(".env")', "Read(.env)"],
  ["Read(secrets\\**)", "Read(secrets/a)"],
  ["Bash(rm:*, git push:*)", "Bash(git push origin)"],
  ["Bash(git push, git commit)", "Bash(git push)"],
  ["Bash(curl,wget)", "Bash(wget)"],
  ["Bash('rm:*')", "Bash(rm x)"],
  ["Bash(git push :*)", "Bash(git push origin)"],
  ["Bash(git push: *)", "Bash(git push origin)"],
  ["WebFetch(domain:a.com,b.com)", "WebFetch(https://b.com)"],
  ["WebFetch(domain:a.com:*)", "WebFetch(https://a.com)"],
])("%s bans %s, but would not grant it", ([rule, use]) => {
  expect([bans(rule, use), grants(rule, use)]).toEqual([true, false]);
});

test.for([
  ["Read(*.{pem,key})", "Read(a)"],
  ["Read({a,b}/*.{pem,key})", "Read(c)"],
  ["Read(app/\\[id\\]/my\\ notes)", "Read(a)"],
  ['Bash(git commit -m "a, b":*)', "Bash(ls)"],
  ["Bash(gh pr view --json title,body:*)", "Bash(ls)"],
  ["Bash(npm run test:*)", "Bash(ls)"],
  ["WebFetch(domain:*.bücher.example:8080)", "WebFetch(https://a.com)"],
])("%s is applied as it is written, and leaves %s", ([rule, use]) => {
  expect(bans(rule, use)).toBe(false);
});

test("a ban on one tool is not taken for a slip that means another", () => {
  for (const banned of KNOWN_TOOLS)
    expect(OFFERED_TOOLS.filter((tool) => bans(banned, tool) && tool !== banned)).toEqual([]);
});

test("an exception neither lifts a ban nor adds one", () => {
  expect(bans(["Read(*.env)", "Read(!sample.env)"], "Read(sample.env)")).toBe(true);
  expect(bans("Read(!sample.env)", "Read(a)")).toBe(false);
});

test.for([
  ["Read(.env)", [], ["Read"], true],
  ["Edit(infra/**)", [], ["Edit"], true],
  ["Edit(infra/**)", [], EDITING_TOOLS, false],
  ["Read(.env)", ["Read", "Bash"], ["Read"], false],
  ["Read(.env)", [], ["Read", "Read(.env)"], false],
])("whether %s is lifted from an agent with %j by the bans %j is %s", ([ban, allowed_tools, after, isLifted]) => {
  const gained = toolsGained({ allowed_tools, disallowed_tools: [ban] }, { allowed_tools, disallowed_tools: after });
  expect(gained).toEqual(isLifted ? [ban] : []);
});

describe("a line of several commands", () => {
  test.for([
    ...["&&", "||", ";", "|", "|&", "&", "\n"].map((separator) => `echo a ${separator} rm x`),
    'echo "$(rm x)"',
    "echo `rm x`",
    "echo <(rm x)",
    "(echo a; rm x)",
    "if echo a; then rm x; fi",
    "echo 'a\\'; rm x",
    "echo a # it's\nrm x\n# it's",
    "echo <<END\n'\nEND\nrm x\n'",
    "echo $'\\''; rm x #'",
  ])("is banned for any, and granted only for all: %j", (line) => {
    expect([bans("Bash(rm:*)", `Bash(${line})`), grants("Bash(echo:*)", `Bash(${line})`)]).toEqual([true, false]);
  });

  test.for(["echo 'a; rm x'", 'echo "a && rm x"', "echo a\\; rm x", "echo a && echo $(echo b)"])(
    "is not split within quotes: %j",
    (line) => {
      expect([bans("Bash(rm:*)", `Bash(${line})`), grants("Bash(echo:*)", `Bash(${line})`)]).toEqual([false, true]);
    },
  );

  test.for(["echo a &&", "echo 'a", "echo $(echo"])("is not granted while unfinished: %j", (line) => {
    expect(grants("Bash(echo:*)", `Bash(${line})`)).toBe(false);
  });
});

test("a wildcard fits what the same regular expression fits", () => {
  const text = (alphabet) => fc.string({ unit: fc.constantFrom(...alphabet), minLength: 1, maxLength: 8 });
  const property = fc.property(text("ab*"), text("ab"), (pattern, name) => {
    const expected = new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name);
    expect(fitsWildcard(pattern, name)).toBe(expected);
    expect(bans(`Read(/${pattern})`, `Read(${name})`)).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("patterns and lines that would stall a backtracking matcher get an answer", () => {
  const long = "a".repeat(200_000);
  expect(bans(`Bash(${"*a".repeat(50)}b)`, `Bash(${long})`)).toBe(false);
  expect(bans(`Read(${"*a".repeat(50)}b)`, `Read(${long})`)).toBe(false);
  expect(bans(`Read(${"**/a/".repeat(50)}b)`, `Read(${"a/".repeat(50_000)}c)`)).toBe(false);
  expect(bans("Bash(rm:*)", `Bash(${"$(".repeat(50_000)}rm x${")".repeat(50_000)})`)).toBe(true);
});
