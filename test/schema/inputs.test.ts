import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeIssues } from "../../schema/problem.ts";
import { planSchema, planSubtasks } from "../../schema/swarm/plan.ts";
import { readPlannerAnswer } from "../../schema/swarm/planner.ts";
import { resolveInputs, writeInput } from "../../schema/templates/inputs.ts";
import { expandTemplate, storedTemplateSchema, templateSchema } from "../../schema/templates/template.ts";

const findAgent = () => ({ max_steps: null, needs_worktree: null });
function unwrap(checked) {
  if (!checked.ok) throw new Error(checked.detail);
  return checked.value;
}
const subtasksOf = (plan) => unwrap(planSubtasks(planSchema.parse(plan), findAgent)).map((each) => each.subtask);
const start = (template, inputs, schema = templateSchema) =>
  subtasksOf(unwrap(expandTemplate(schema.parse(template), { inputs })).plan);
const read = (input, given) => unwrap(resolveInputs({ v: input }, { v: given })).v;
const LIST = { type: "list" };

describe("an input", () => {
  test.each(["3.10", "01234", "1e3", "1290384756102938475"])("of %s keeps its spelling", (text) => {
    for (const input of [{}, { default: 3.9 }, { type: "number" }]) expect(read(input, text)).toBe(text);
    expect(read(LIST, text)).toEqual([text]);
  });

  test.each([
    ['["a,b","c"]', ["a,b", "c"]],
    ["[3.10, 7]", ["3.10", "7"]],
    ["a, b", ["a", "b"]],
    ["a, b\r\nc\r\n", ["a, b", "c"]],
    ["[id].tsx,b.tsx", ["[id].tsx", "b.tsx"]],
    ["f(a), *.{ts}", ["f(a)", "*.{ts}"]],
    ["*.{ts,tsx}\n*.md", ["*.{ts,tsx}", "*.md"]],
    ["[]", []],
  ])("reads the list %j", (text, items) => expect(read(LIST, text)).toEqual(items));

  test.each([
    [LIST, "[a, b]", /as JSON/],
    [LIST, '["a","b"', /as JSON/],
    [LIST, "src/**/*.{ts,tsx}", /comma inside brackets.*as JSON/],
    [LIST, "a, f(b, c)", /as JSON/],
    [LIST, "[null]", /texts/],
    [LIST, " ", /write \[\]/],
    [LIST, ["a", ""], /Item 2 is blank/],
    [{}, "", /blank/],
    [{}, ["a", "b"], /not a list/],
    [{ type: "number" }, "0x10", /Expected a number/],
  ])("%j refuses %j", (input, given, cause) => expect(() => read(input, given)).toThrow(cause));

  test.each([{ type: "boolean" }, { default: false }])("%j arrives as true or false", (input) => {
    expect(["yes", "True", "1", "off"].map((text) => read(input, text))).toEqual(["true", "true", "true", "false"]);
  });

  test("is never cut for a command", () => {
    const template = { inputs: { v: {} }, subtasks: [{ run: "true", env: { V: "{{ inputs.v }}" } }] };
    expect(start(template, { v: "x".repeat(100_000) })[0].env.V).toHaveLength(100_000);
    expect(() => start(template, { v: "x".repeat(130_000) })).toThrow(/env.V: inputs.v does not fit.*120 KiB/);
  });

  test("has no item cut for a command, and neither has a list that is written out", () => {
    const template = (for_each) => ({
      inputs: { l: { default: [] } },
      subtasks: [{ for_each, run: "true", env: { I: "{{ item }}", E: "{{ event.a }}" } }],
    });
    const long = "x".repeat(12_000);
    const l = [...Array(1500).fill("a"), long];
    expect(start(template("{{ inputs.l }}"), { l: ["a", long] })[1].env.I).toBe(long);
    expect(() => start(template("{{ inputs.l }}"), { l })).toThrow("env.I: item does not fit");
    expect(() => start(template(l), {})).toThrow("env.I: item does not fit");
  });

  test("that a form shows is read back the same", () => {
    const item = fc.string({ unit: fc.constantFrom(...'a,[]"\n ') }).filter((text) => text.trim() !== "");
    const property = fc.property(fc.array(item), (items) => {
      expect(read({ default: [] }, writeInput(items))).toEqual(items);
    });
    fc.assert(property, { seed: 12 });
  });
});

describe("a placeholder", () => {
  test.each(["inputs.task", "inptus.task", "event.title", "item", "outputs.a.b"])("%s needs a value", (path) => {
    const plan = (text) => ({ subtasks: [{ instruction: text }] });
    expect(() => subtasksOf(plan(`{{ ${path} }}`))).toThrow(`subtasks[0].instruction: {{ ${path} }}`);
    expect(subtasksOf(plan(`{{! ${path} }}`))[0].instruction).toBe(`{{ ${path} }}`);
    expect(start(plan(`{{! ${path} }}`))[0].instruction).toBe(`{{ ${path} }}`);
  });

  test("for an item stays text inside JSON in a variable of a subtask without a list, and in no other variable", () => {
    const plan = (A) => ({ subtasks: [{ run: "true", env: { A } }] });
    expect(subtasksOf(plan('["{{ item }}"]'))[0].env.A).toBe('["{{ item }}"]');
    expect(() => subtasksOf(plan("packages/{{ item }}"))).toThrow("needs a `for_each`");
    expect(() => subtasksOf(plan("{{ item }}"))).toThrow("needs a `for_each`");
  });

  test("of another program stays text", () => {
    const run = `{{.Id}} {{ user.name }} {{ item.price }} {{! note }} $\{{ inputs.v }} $\{{ item }}`;
    expect(subtasksOf({ subtasks: [{ run }] })[0].run).toBe(run);
  });

  test("that is misspelt is refused with the nearest name", () => {
    const { error } = templateSchema.safeParse({ inputs: { area: {}, task: {} }, goal: "{{ inputs.tsak }}" });
    expect(describeIssues(error)).toContain('Did you mean "task"?');
  });

  test("is never read in an input, an item or a planner's answer", () => {
    const piece = fc.constantFrom("{{ inputs.v }}", "{{! item }}", "{{ item }}", "{{ event", " }}", "$", "x");
    const property = fc.property(fc.string({ unit: piece, minLength: 1 }), (text) => {
      const subtask = { for_each: "{{ inputs.l }}", run: "true", env: { A: "{{ item }}{{ inputs.v }}" } };
      const [filled] = start({ inputs: { v: {}, l: LIST }, subtasks: [subtask] }, { v: text, l: [text] });
      expect(filled.env.A).toBe(text + text);
      expect(subtasksOf({ subtasks: [{ for_each: [text], run: "{{ item }}" }] })[0].run).toBe(text);
      const [planned] = unwrap(
        readPlannerAnswer(
          JSON.stringify([{ instruction: text }]),
          { maxSubtasks: 1, check: null },
          findAgent,
          new Date(),
        ),
      );
      expect(planned.subtask.instruction).toBe(text);
    });
    fc.assert(property, { seed: 12 });
  });
});

test("an empty list makes no subtask, and its dependents keep their place in the order", () => {
  const subtasks = [
    { id: "first", run: "true" },
    { id: "none", run: "true", for_each: [], dependencies: ["first"] },
    { id: "more", run: "true", for_each: "{{ inputs.l }}", dependencies: ["none"] },
    { id: "last", run: "true", dependencies: ["more"] },
  ];
  const made = start({ inputs: { l: { default: [] } }, subtasks });
  expect(made.map(({ id, dependencies }) => [id, ...dependencies])).toEqual([["first"], ["last", "first"]]);
});

test("a blank verify is refused, but a template that is stored with one still starts", () => {
  const template = { verify: " ", subtasks: [{ instruction: "{{ outputs.a.b }}" }] };
  expect(describeIssues(planSchema.safeParse(template).error)).toMatch(/verify: Is blank/);
  expect(start(template, {}, storedTemplateSchema)[0].instruction).toBe("{{ outputs.a.b }}");
});
