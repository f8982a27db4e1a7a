import { describe, expect, test } from "vitest";
import { parseSwarmFile } from "../../formats/swarm-file/read.ts";
import { parseExactJson } from "../../schema/exact-json.ts";
import { planSchema } from "../../schema/swarm/plan.ts";

const parse = (text, file = "s.yaml") => parseSwarmFile(Buffer.from(text), file);
const read = (text, file) => parse(text, file).value;
/** A file of one subtask, whose first line is line 2. */
const subtask = (lines) => `subtasks:\n  - ${lines.replaceAll("\n", "\n    ")}\n`;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join("");

describe("what YAML would drop or change is refused, with its line and its cure", () => {
  test.each([
    ["verify: ! grep -q SECRET a", /^s\.yaml:1: .*"!" as a tag.*add quotes/],
    ["verify: ! [ -e a ]", /:1: .*add quotes/],
    ["verify: !grep a", /:1: .*!grep.*add quotes/],
    ["goal: !!str is a tag", /:1: .*"!!str".*add quotes/],
    ["goal: &mut self is wrong", /:1: .*"&mut".*add quotes/],
    ["goal: *important*", /:1: .*alias.*add quotes/],
    ["goal: Fix issue #123 and keep the schema", /:1: .*"#123 and keep the schema".*add quotes/],
    ["goal: Add a ## Usage section", /:1: .*## Usage/],
    ["goal: Count the # of rows", /:1: .*# of rows/],
    ["goal: Fix it.  #general has more", /:1: .*#general/],
    ["goal: Fix issue  #123", /:1: .*#123/],
    ["setup: gh issue close #12", /:1: .*#12/],
    ['setup: echo "see #general"', /:1: .*#general/],
    ["goal: Lines start with #", /:1: .*add quotes/],
    ["goal: Fix issue\n  #123 too\nname: a", /:1: .*#123 too/],
    ["goal:\n  #123 is open\n  so fix it", /#123 is open/],
    ["description: #1 priority", /:1: .*#1 priority/],
    ["verify: grep ' # ' a", /:1: .*add quotes/],
    [subtask("env:\n  COLOR: dark #fff"), /:3: .*#fff/],
    [subtask("for_each:\n  - issue #1"), /:3: .*#1/],
    [subtask("context:\n  metadata:\n    color: #fff"), /:4: .*#fff/],
    ["verify:\nname: a", /:1: .*no value/],
    ["verify: # npm test\nname: a", /:1: .*no value/],
    [subtask("run: x\nreview: # reviewer"), /:3: .*no value/],
    [subtask("run: x\ncheck:"), /:3: .*no value/],
    [subtask("run: x\nwhen:"), /:3: .*no value/],
    [subtask("run: x\nunless: {{ outputs.a.b }}"), /:3: .*needs quotes/],
    [subtask("run: x\napproval:"), /:3: .*no value/],
    [subtask("run: x\ndependencies: #b"), /:3: .*no value/],
    ["approve_plan: # yes", /:1: .*no value/],
    ["budget:\n  usd:", /:2: .*no value/],
    ["repo:\n  ref: #12", /:2: .*no value/],
    ["goal: Fix issue # 123 and keep the schema", /:1: .*# 123/],
    ["goal: Add a # noqa comment", /:1: .*# noqa/],
    [String.raw`goal: "Empty c:\temp"`, /:1: .*single quotes/],
    [String.raw`setup: "type .\tools\new.bat"`, /:1: .*single quotes/],
    ["setup: ~", /:1: .*no value/],
    ["{ verify }", /:1: .*no value/],
    [subtask("run: x\ninstruction:"), /:3: .*no value/],
    ['verify: ""', /:1: .*runs nothing/],
    ["verify: |\n  # npm test\n", /:1: .*runs nothing/],
    ["verify: [ -e a ]", /:1: .*a list.*add quotes/],
    ["verify: [ -e a ] && b", /:1: .*add quotes/],
    ["setup:\n  - a\n  - b", /:2: .*a list.*use \|/],
    ["goal: Note: be brief", /:1: .*add quotes/],
    ["goal: {{ inputs.task }}", /:1: .*needs quotes/],
    [subtask("{ instruction: Fix a, then b }"), /:2: .*comma before "then b".*add quotes/],
    [subtask("{ instruction: Fix #12, id: a }"), /:2: .*add quotes/],
    [subtask("context: { metadata: { size: 1,000 } }"), /:2: .*comma/],
    [subtask("for_each: [f(a, b)]"), /:2: .*comma/],
    [subtask("for_each:\n  - Note: this"), /:\d: .*add quotes/],
    [subtask("run:\n  echo one\n  exit 1"), /:3: .*use \|/],
    [subtask("check: a\n  b"), /:2: .*use \|/],
    ["setup: >\n  a\n  b\n", /:1: .*use \|/],
    ["setup: >\n  a # why &&\n  b\n", /:1: .*use \|/],
    ["setup: a \\\n  --flag", /:1: .*use \|/],
    ["verify: 'a\n  b'", /:1: .*use \|/],
    ['verify: "a\n  b"', /:1: .*use \|/],
    ["goal: &both a\n  b\nverify: *both", /:1: .*use \|/],
    [String.raw`verify: "grep '\bword' a"`, /:1: .*\\b.*single quotes/],
    [String.raw`setup: "cd my\ folder"`, /:1: .*single quotes/],
    [String.raw`goal: "Empty C:\temp"`, /:1: .*single quotes/],
    [String.raw`goal: "Match \d+"`, /:1: .*single quotes/],
    ["name: a\n'name': b", /:2: .*"name" is repeated/],
    ["name: a\n---\nname: b", /:2: .*one swarm/],
  ])("%j", (text, message) => {
    expect(() => read(text)).toThrow(message);
  });
});

describe("what is ordinary is read", () => {
  test.each([
    ["goal: Fix it # a comment", { goal: "Fix it" }],
    ["goal: Fix it # 2nd try\npool: # later\nbudget: null", { goal: "Fix it", pool: null, budget: null }],
    ["goal: Don't stop # it's urgent", { goal: "Don't stop" }],
    ["goal: Port C# and a#b\n#name: old", { goal: "Port C# and a#b" }],
    ["goal: 'Fix #123' #why", { goal: "Fix #123" }],
    ["goal:\n  # about #123\n  Fix it", { goal: "Fix it" }],
    ["pool: big #why\nmax_repairs: 2 #why", { pool: "big", max_repairs: 2 }],
    ["goal: Fix it    #TODO reword\nname: a  ## short", { goal: "Fix it", name: "a" }],
    ["verify: npm test #slow", { verify: "npm test" }],
    ["setup:\n  #npm install\n  npm ci\n  #npm run build", { setup: "npm ci" }],
    ["verify: >-\n  npm test\n  -- --ci\n  2>&1", { verify: "npm test -- --ci 2>&1" }],
    ["inputs: { v: { default: !!str 3 } }", { inputs: { v: { default: "3" } } }],
    ["goal: One\n  sentence", { goal: "One sentence" }],
    ["verify: '! grep -q SECRET a'", { verify: "! grep -q SECRET a" }],
    ["verify: |\n  ! a #1\n  b\n", { verify: "! a #1\nb\n" }],
    ["verify: >-\n  a &&\n  b\n  --flag\n", { verify: "a && b --flag" }],
    ["verify: >-\n  a\n\n  b\n", { verify: "a\nb" }],
    [String.raw`verify: "a \"b\" \\d\nc"`, { verify: 'a "b" \\d\nc' }],
    ['verify: null\nsetup: ""\ndescription:', { verify: null, setup: "", description: null }],
    ["setup: &both npm ci\nverify: *both", { setup: "npm ci", verify: "npm ci" }],
    ["inputs: { run, goal: { default: x } }", { inputs: { run: null, goal: { default: "x" } } }],
    ["%YAML 1.1\n---\non: { webhook }\nname: no", { on: { webhook: null }, name: "no" }],
    [
      "subtasks:\n  - &a { id: a, run: x }\n  - { id: b, <<: [*a, { run: y, name: n }] }",
      {
        subtasks: [
          { id: "a", run: "x" },
          { id: "b", run: "x", name: "n" },
        ],
      },
    ],
  ])("%j", (text, value) => {
    expect(read(text)).toEqual(value);
  });
});

describe("numbers", () => {
  test.each(["3.10", "01234", "1e3", "0x1F", "+1", ".inf", "True", "1290384756102938475"])(
    "%s keeps its spelling wherever text is meant",
    (written) => {
      const file = (it) => ({
        description: it,
        verify: it,
        inputs: { one: { default: it }, many: { default: [it] } },
        on: { github: { action: it, branch: [it] } },
        subtasks: [{ id: it, instruction: it, env: { A: it }, for_each: [it], context: { shared_resources: [it] } }],
      });
      const unquoted = JSON.stringify(file("IT"), null, 1).replaceAll('"IT"', written);
      expect(read(unquoted)).toEqual(file(written));
    },
  );

  test("a setting stays a number, and so does a default that is spelt as one", () => {
    const text = "name: &n 2.50\nbudget: { usd: *n }\ninputs: { a: { default: 3 }, b: { default: true } }";
    expect(read(text)).toEqual({
      name: "2.50",
      budget: { usd: 2.5 },
      inputs: { a: { default: 3 }, b: { default: true } },
    });
  });

  test.each(["s.yaml", "s.json"])("the metadata of %s reads as it does in a request", (file) => {
    const text = '{"subtasks": [{"context": {"metadata": {"id": 1290384756102938475, "run": [7, 0.5, true, null]}}}]}';
    expect(read(text, file)).toEqual(parseExactJson(text));
    expect(read(text, file).subtasks[0].context.metadata.id).toBe("1290384756102938475");
  });

  test("metadata keeps a leading zero, and the spelling of a key", () => {
    expect(read(subtask("context: { metadata: { 3.10: 01234 } }")).subtasks[0].context.metadata).toEqual({
      "3.10": "01234",
    });
  });
});

describe("a .json file", () => {
  test.each([
    [String.raw`{"goal": "C:\app"}`, /s\.json:1: Not valid JSON/],
    ['{\n"goal": "a",\n}', /s\.json:3: Not valid JSON/],
    ['{\n"goal": a}', /s\.json:2: Not valid JSON/],
    ["```json\n{}\n```", /s\.json:1: Not valid JSON.*code fence/],
    ["goal: a", /s\.json:1: Not valid JSON.*\.yaml/],
    ['{"verify": "a",\n"verify": "b"}', /s\.json:2: .*"verify" is repeated/],
  ])("is refused: %j", (text, message) => {
    expect(() => read(text, "s.json")).toThrow(message);
  });

  test("has all of JSON's escapes", () => {
    expect(read(String.raw`{"goal": "a\/b\b\r"}`, "s.json")).toEqual({ goal: "a/b\b\r" });
  });
});

describe("the server's limits", () => {
  const nested = (depth) => `{"a": ${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
  const doubling = (line) => `a0: &a0 {}\n${times(40, (n) => `a${n + 1}: &a${n + 1} ${line(`*a${n}`)}\n`)}`;

  test.each([
    ["aliases of a long text", `a: &a ${"x".repeat(250_000)}\nb: [${"*a,".repeat(3000)}]`, /aliases.*8 MiB/],
    ["aliases of aliases", doubling((alias) => `[${alias}, ${alias}]`), /aliases.*1,000,000 values/],
    ["merges of merges", doubling((alias) => `{ <<: [${alias}, ${alias}] }`), /1,000,000 values/],
    ["an alias of itself", "a: &a [*a]", /64 levels/],
    ["a merge of itself", "a: &a { <<: *a }", /64 levels/],
    ["65 levels", nested(65), /:1: .*64 levels/],
    ["100,000 levels", nested(100_000), /:1: .*64 levels/],
    ["100,000 levels of dashes", `a:\n${"- ".repeat(100_000)}x`, /:2: .*64 levels/],
    ["too many values", `a: [${"1,".repeat(1_000_001)}]`, /1,000,000 values/],
    ["too many bytes", "#".repeat(8 * 1024 * 1024 + 1), /8 MiB/],
  ])("refuse %s", (_, text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  test("allow 64 levels, and a map of 40,000 keys", () => {
    expect(read(nested(64))).toEqual(JSON.parse(nested(64)));
    expect(Object.keys(read(times(40_000, (n) => `k${n}: v\n`)))).toHaveLength(40_000);
  });

  test("a long list of bad items is refused at the first", () => {
    const file = parse(subtask(`run: x\ndependencies: [${"null,".repeat(50_000)}]`));
    expect(() => file.as(planSchema)).toThrow(/^s\.yaml:3: subtasks\[0\]\.dependencies\[0\][^\n]*$/);
  });
});
