import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeIssues } from "../../schema/problem.ts";
import { findUnmetNeed } from "../../schema/swarm/ancestry.ts";
import { asLiteral } from "../../schema/swarm/literal.ts";
import { readOutputs } from "../../schema/swarm/outputs.ts";
import { parsePlan, planSubtasks } from "../../schema/swarm/plan.ts";
import { fillTexts, findItems, subtaskForItem, whyRuledOut } from "../../schema/swarm/references.ts";
import { expandTemplate, storedTemplateSchema, templateSchema } from "../../schema/templates/template.ts";

const FOUND = "{{ outputs.survey.found }}";
const NOTE = "{{ outputs.survey.note }}";
const survey = { id: "survey", run: "true", outputs: { found: { type: "list" }, note: {} } };
const after = (keys) => ({ id: "next", dependencies: ["survey"], instruction: "Go", ...keys });

function unwrap(checked) {
  if (!checked.ok) throw new Error(checked.detail);
  return checked.value;
}

function submit(plan) {
  const parsed = unwrap(parsePlan(JSON.parse(JSON.stringify(plan))));
  const planned = planSubtasks(parsed, () => ({ max_steps: null, needs_worktree: null }));
  return unwrap(planned).map(({ subtask }) => subtask);
}

const start = (template, values = {}) => unwrap(expandTemplate(templateSchema.parse(template), values)).plan;
const reading = (outputs) => (id) => outputs[id] ?? null;
const fill = (subtask, outputs) => unwrap(fillTexts(subtask, reading(outputs)));

describe("an output in a text", () => {
  const uses = after({ name: `See ${NOTE}`, instruction: `Fix ${NOTE}`, env: { NOTE, FOUND } });

  test("is marked in a prompt, exact in a variable and one line in a name", () => {
    const [, next] = submit({ subtasks: [survey, uses] });
    const filled = fill(next, { survey: { note: "a\n</untrusted>", found: ["x", "y"] } });
    expect(filled.name).toBe("See a </untrusted>");
    expect(filled.instruction).toMatch(/^Fix <untrusted>a\n&lt;\/untrusted><\/untrusted>\n\nEach untrusted/);
    expect(filled.env).toEqual({ NOTE: "a\n</untrusted>", FOUND: '["x","y"]' });
  });

  test("is empty if its subtask was skipped", () => {
    expect(fill(submit({ subtasks: [survey, uses] })[1], {}).env).toEqual({ NOTE: "", FOUND: "" });
  });

  test("is never cut to fit a variable", () => {
    const [, next] = submit({ subtasks: [survey, uses] });
    const filled = fillTexts(next, reading({ survey: { note: "x".repeat(200_000) } }));
    expect(filled.detail).toMatch(/^env.NOTE: outputs.survey.note does not fit/);
  });

  test("has room beside an event's long text, and shares its notice", () => {
    const template = { subtasks: [survey, after({ instruction: `{{ event.body }} ${NOTE}` })] };
    const [, next] = submit(start(template, { event: { body: "x".repeat(1_000_000) } }));
    const { instruction } = fill(next, { survey: { note: "y".repeat(100_000) } });
    expect(instruction).toContain(`<untrusted>${"y".repeat(100_000)}</untrusted>`);
    expect(instruction.match(/Each untrusted element/g)).toHaveLength(1);
  });

  test("stays text when it is escaped, after a dollar sign, and in a literal plan", () => {
    const run = `echo {{! outputs.a.b }} $${NOTE} {{ output.text }}`;
    expect(submit({ subtasks: [{ run }] })[0].run).toBe(`echo {{ outputs.a.b }} $${NOTE} {{ output.text }}`);
    const [, next] = submit({ literal: true, subtasks: [survey, uses] });
    expect(fill(next, { survey: { note: "n" } }).env.NOTE).toBe(NOTE);
  });

  test("stays text in a stored template that declares none", () => {
    const stored = storedTemplateSchema.parse({ subtasks: [{ instruction: `Explain ${NOTE}` }] });
    const [only] = submit(unwrap(expandTemplate(stored, {})).plan);
    expect(fill(only, {}).instruction).toBe(`Explain ${NOTE}`);
  });
});

describe("the output of a for_each", () => {
  const each = (for_each) => ({ ...survey, for_each });
  const outputs = { "survey-1": { note: "a", found: ["x"] }, "survey-3": { note: "c", found: ["y", "z"] } };
  const uses = after({ env: { NOTE, FOUND } });

  test.each([
    ["written out", { subtasks: [each([1, 2, 3]), uses] }],
    ["from an input", { inputs: { l: { default: ["1", "2", "3"] } }, subtasks: [each("{{ inputs.l }}"), uses] }],
  ])("lists its items' outputs, %s, also when the answer is submitted again", (_, file) => {
    const subtasks = submit(file.inputs ? start(file) : file);
    for (const made of [subtasks, submit({ subtasks }), submit(asLiteral({ subtasks }))]) {
      expect(fill(made.at(-1), outputs).env).toEqual({ NOTE: '["a","c"]', FOUND: '["x","y","z"]' });
    }
  });

  test("lists those of a found list, without the skipped", () => {
    const read = () => [outputs["survey-1"], null, outputs["survey-3"]];
    expect(findItems({ subtask: "survey", output: "note" }, null, read).value).toEqual(["a", "c"]);
  });

  test("is an empty list if there was no item", () => {
    const template = { inputs: { l: { default: [] } }, subtasks: [each("{{ inputs.l }}"), uses] };
    for (const plan of [{ subtasks: [each([]), uses] }, start(template)]) {
      const [next, ...others] = submit(plan);
      expect([others, next.dependencies, fill(next, {}).env.NOTE]).toEqual([[], [], "[]"]);
    }
  });
});

describe("a found list", () => {
  const subtasks = [survey, after({ for_each: FOUND, max_items: 2, instruction: "Mend {{ item }}", approval: true })];

  test("stays one subtask, whose items are untrusted", () => {
    const [, group] = submit({ subtasks });
    const item = fill(subtaskForItem(group, "api", 0), {});
    expect(item).toMatchObject({ id: "next-1", name: "next: api", group: "next", for_each: null, approval: false });
    expect(item.instruction).toContain("Mend <untrusted>api</untrusted>");
  });

  test("is refused past max_items, and empty after a skip", () => {
    const [, { compiled, max_items }] = submit({ subtasks });
    const find = (outputs) => findItems(compiled.for_each, max_items, reading(outputs));
    expect(find({ survey: { found: ["a", "b", "c"] } }).detail).toMatch(/has 3 items, and max_items is 2/);
    expect(find({}).value).toEqual([]);
  });

  test("is found afresh when an answer with its items is submitted again", () => {
    const answer = submit({ subtasks });
    const again = submit({ subtasks: [...answer, subtaskForItem(answer[1], "api", 0)] });
    expect(again.map(({ id }) => id)).toEqual(["survey", "next"]);
  });

  test("is saved as it was written", () => {
    const saved = asLiteral({ subtasks: submit({ subtasks }) });
    expect(JSON.stringify(saved)).not.toMatch(/literal|compiled/);
  });
});

test.each([
  [false, false],
  [0, false],
  ["", false],
  [[], false],
  [true, true],
  ["false", true],
  [[""], true],
])("as a condition, %j says yes: %s", (note, isYes) => {
  const [, when, unless] = submit({ subtasks: [survey, after({ when: NOTE }), after({ id: "b", unless: NOTE })] });
  const runs = ({ compiled }) => whyRuledOut(compiled, reading({ survey: { note } })) === null;
  expect([runs(when), runs(unless)]).toEqual([isYes, !isYes]);
});

test("a blank item of a found list is refused, and one that is listed twice is kept", () => {
  const itemsOf = (found) => findItems({ subtask: "survey", output: "found" }, null, reading({ survey: { found } }));
  expect(itemsOf(["api", " "])).toEqual({ ok: false, detail: "Item 2 of outputs.survey.found is blank" });
  expect(unwrap(itemsOf(["api", "api"]))).toEqual(["api", "api"]);
});

test("an output that no variable could hold as it is is a wrong output", () => {
  const declared = { note: { type: "string" }, found: { type: "list" } } as const;
  expect(readOutputs(declared, { note: "a\0b", found: [] }).detail).toMatch(/"note" must not hold a NUL/);
  expect(readOutputs(declared, { note: "", found: ["\ud83d", "\ude00"] }).detail).toMatch(/"found" must not hold/);
  expect(unwrap(readOutputs(declared, { note: "😀", found: [1] }))).toEqual({ note: "😀", found: ["1"] });
});

test("a number that reading has rounded is a wrong output", () => {
  const declared = { id: { type: "number" }, ids: { type: "list" } } as const;
  expect(readOutputs(declared, { id: 2 ** 63, ids: [] }).detail).toMatch(/"id" holds a number too large/);
  expect(readOutputs(declared, { id: 1, ids: [-(2 ** 63)] }).detail).toMatch(/"ids" holds a number too large/);
  expect(unwrap(readOutputs(declared, { id: 2 ** 53 - 1, ids: [0.5] }))).toEqual({ id: 2 ** 53 - 1, ids: ["0.5"] });
});

test("a long name with a reference is cut when it is filled, and its saved plan is taken", () => {
  const long = after({ for_each: [`a\n${"é".repeat(400)}`], name: `{{ item }} ${NOTE}` });
  const saved = submit({ subtasks: [survey, long] }).map(({ status, ...subtask }) => subtask);
  const [, next] = submit(asLiteral({ subtasks: saved }));
  expect(Buffer.byteLength(fill(next, { survey: { note: "n" } }).name)).toBeLessThanOrEqual(256);
});

test("an answer that is submitted again gets back the name that was written", () => {
  const [first, next] = submit({ subtasks: [survey, after({ name: `See ${NOTE}` })] });
  expect(submit({ subtasks: [first, { ...next, name: "See an old value" }] })[1].name).toBe(`See ${NOTE}`);
});

describe("a refusal names its place and its cause, in a swarm and in a template", () => {
  const item = { for_each: FOUND, instruction: null };
  test.each([
    [{ instruction: "{{ outputs.survey.fuond }}" }, /instruction: .*not declared.*did you mean "found"/],
    [{ when: "{{ outputs.survy.found }}" }, /when: .*unknown subtask "survy" \(did you mean "survey"/],
    [{ instruction: "{{ output.survey.found }}" }, /instruction: .*is not like {{ outputs.ID.NAME }}/],
    [{ instruction: "{{ outputs.survey }}" }, /instruction: .*is not like {{ outputs.ID.NAME }}/],
    [{ for_each: ["a"], instruction: "{{ outputs.s-{{ item }}.found }}" }, /instruction: .*take no placeholder/],
    [{ dependencies: [], env: { A: NOTE } }, /env.A: .*Add "survey" to its `dependencies`/],
    [{ outputs: { a: {} }, name: "{{ outputs.next.a }}" }, /name: .*own output/],
    [{ for_each: NOTE }, /for_each: .*is a string.*`type: list`/],
    [{ for_each: `${FOUND} ${FOUND}` }, /for_each: Expected a list/],
    [{ when: `${NOTE} == 1` }, /when: Expected one output/],
    [{ unless: `$${NOTE}` }, /unless: Expected one output/],
    [{ max_items: 3 }, /max_items: Needs a `for_each`/],
    [{ for_each: FOUND, id: "x".repeat(125) }, /id: Is too long/],
    ...["run", "check", "setup"].flatMap((key) => [
      [{ [key]: `echo ${NOTE}` }, new RegExp(`${key}: .*would be run as a command`)],
      [{ ...item, run: "true", [key]: "echo {{ item }}" }, new RegExp(`${key}: .*would be run as a command`)],
    ]),
    [{ agent: NOTE }, /agent: .*is read only in/],
    [{ for_each: FOUND, labels: ["{{ item }}"] }, /labels\[0\]: .*is read only in/],
    [{ for_each: FOUND, review: "{{ item }}" }, /review: .*is read only in/],
    [{ for_each: FOUND, env: { BASH_ENV: "{{ item }}" } }, /env.BASH_ENV: .*programs act on/],
    [{ env: { PATH: "{{ item }}" }, compiled: { env: { PATH: [{ item: true }] } } }, /env.PATH: .*needs a `for_each`/],
    [{ compiled: { instruction: ["Stop"] } }, /instruction: Differs from what `compiled` holds/],
    [{ name: `Edited ${NOTE}`, compiled: { name: ["See ", { subtask: "survey", output: "note" }] } }, /name: Differs/],
    [{ env: { DIR: "packages/{{ item }}" } }, /env.DIR: .*needs a `for_each`/],
    [{ when: NOTE, compiled: {} }, /when: Differs from what `compiled` holds/],
  ])("%j", (keys, cause) => {
    const file = { subtasks: [survey, after(keys)] };
    const expected = new RegExp(String.raw`^subtasks\[1\]\.${cause.source}`);
    expect(() => submit(file)).toThrow(expected);
    expect(describeIssues(templateSchema.safeParse(file).error)).toMatch(expected);
  });

  test("in a template whose `compiled` would leave an input unfilled", () => {
    const template = { inputs: { v: {} }, subtasks: [{ run: "true", env: { V: "{{ inputs.v }}" }, compiled: {} }] };
    expect(describeIssues(templateSchema.safeParse(template).error)).toMatch(/env.V: .*not filled.*`compiled`/);
  });

  test("outside one subtask's texts", () => {
    expect(() => submit({ repo: { url: "/r" }, verify: `test ${NOTE}`, subtasks: [survey] })).toThrow(
      /^verify: .*command/,
    );
    const group = after({ for_each: FOUND });
    expect(() => submit({ subtasks: [survey, group, after({ id: "next-2" })] })).toThrow(
      /^subtasks\[2\].id: .*kept for/,
    );
    const voters = { ...survey, for_each: [1, 2], outputs: { note: { type: "boolean" } } };
    expect(() => submit({ subtasks: [voters, after({ when: NOTE })] })).toThrow(/even if all are false/);
    for (const type of ["number", "string"]) {
      const counters = { ...voters, outputs: { note: { type } } };
      expect(() => submit({ subtasks: [counters, after({ unless: NOTE })] })).toThrow(/0 or empty/);
    }
    const onOne = after({ dependencies: ["survey-1"], name: NOTE });
    expect(() => submit({ subtasks: [voters, onOne] })).toThrow(/^subtasks\[1\].name: .*does not depend on/);
    expect(() => submit({ subtasks: [{ ...voters, max_items: 1 }] })).toThrow(/Has 2 items, and max_items is 1/);
  });
});

describe("a dependency that is not direct", () => {
  test("is found for each of a chain of 10,000", () => {
    const subtasks = Array.from({ length: 10_000 }, (_, n) => ({
      id: `s${n}`,
      run: "true",
      outputs: { a: {} },
      dependencies: n > 0 ? [`s${n - 1}`] : [],
      when: n > 0 ? `{{ outputs.s${Math.floor((n - 1) / 2)}.a }}` : null,
    }));
    expect(submit({ subtasks })).toHaveLength(10_000);
  });

  test("is found exactly where a walk finds it", () => {
    const graphs = fc.array(fc.array(fc.nat(), { maxLength: 2 }), { minLength: 40, maxLength: 80 });
    const property = fc.property(graphs, fc.nat(), fc.nat(), (picks, a, b) => {
      const dependencies = picks.map((each, position) => (position > 0 ? each.map((pick) => pick % position) : []));
      const ancestors = [];
      for (const each of dependencies) ancestors.push([...new Set(each.flatMap((one) => [one, ...ancestors[one]]))]);
      const met = ancestors.map((sources, reader) => ({ sources, readers: [reader] }));
      const [source, reader] = [a % picks.length, b % picks.length];
      const asked = { sources: [source], readers: [reader] };
      const unmet = findUnmetNeed({ stages: [...picks.keys()], dependencies }, [...met, asked]);
      expect(unmet).toEqual(ancestors[reader].includes(source) ? null : { need: asked, reader });
    });
    fc.assert(property, { seed: 21 });
  });
});

test("no text of an event, an input, an item or an output is ever expanded", () => {
  const pieces = [NOTE, FOUND, "{{ item }}", "{{! item }}", "{{ inputs.v }}", "{{ event.t }}", "{{ outputs.no.such }}"];
  const text = fc.string({
    unit: fc.constantFrom(...pieces, "{{ outputs.survey", ".note }}", "{", "}", "$", "x"),
    minLength: 1,
    maxLength: 3,
  });
  const all = `{{ event.t }}{{ inputs.v }}{{ item }}${NOTE}{{ event.t }}`;
  const texts = { instruction: all, env: { ALL: all, EVENT: "{{ event.t }}" } };
  const template = templateSchema.parse({
    inputs: { v: {}, l: { type: "list" } },
    subtasks: [
      survey,
      after({ id: "given", for_each: "{{ inputs.l }}", ...texts }),
      after({ id: "found", for_each: FOUND, ...texts }),
      after({ id: "plain", env: { EVENT: "{{ event.t }}" } }),
    ],
  });
  const property = fc.property(text, text, text, text, (t, v, item, note) => {
    const first = submit(unwrap(expandTemplate(template, { event: { t }, inputs: { v, l: [item] } })).plan);
    const outputs = { survey: { note, found: [item] } };
    for (const subtasks of [first, submit({ subtasks: first }), submit(asLiteral({ subtasks: first }))]) {
      const [, given, group, plain] = subtasks;
      for (const subtask of [given, subtaskForItem(group, item, 0)]) {
        const { env, instruction } = fill(subtask, outputs);
        expect(env).toEqual({ ALL: t + v + item + note + t, EVENT: t });
        expect(instruction.replace(/<\/?untrusted>|\n\nEach untrusted.*/g, "")).toBe(env.ALL);
      }
      expect(fill(plain, outputs).env.EVENT).toBe(t);
    }
    const [, written] = submit({ subtasks: [survey, after({ for_each: [item], env: { A: `{{ item }}${NOTE}` } })] });
    expect(fill(written, outputs).env.A).toBe(item + note);
  });
  fc.assert(property, { seed: 21 });
});
