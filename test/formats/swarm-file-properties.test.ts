import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSwarmFile } from "../../formats/swarm-file/read.ts";
import { SwarmFileError } from "../../formats/swarm-file/source.ts";
import { writeSwarmFile } from "../../formats/swarm-file/write.ts";
import { planSchema } from "../../schema/swarm/plan.ts";
import { CONTROLS } from "../../schema/text.ts";

const RUNS = { seed: 12, numRuns: 1500 };
const parse = (text, file = "s.yaml") => parseSwarmFile(Buffer.from(text), file);

const WORDS = [
  ..."fix a.txt é 😀 3.10 01234 1e3 true ~ Null ! !x !!str &x *x #12 ## C# a#b a, , a: : - ? | > % @x `x` $X && ;".split(
    " ",
  ),
  ...String.raw`[ ] [a] { } {a} {{ }} ( ) it's x"y" \b \d \e C:\temp .\tools . c: a\ --- ... <<`.split(" "),
];
const line = fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 4 }).map((words) => words.join(" "));
const indented = (text) => text.replaceAll("\n", "\n      ");

/** Each way in which people write a value. The first three paste the text as it is. */
const STYLES = {
  plain: (key, text) => `  - ${key}: ${indented(text)}\n`,
  "on the next line": (key, text) => `  - ${key}:\n      ${indented(text)}\n`,
  "in braces": (key, text) => `  - { ${key}: ${indented(text)} }\n`,
  "before a comment": (key, text) => `  - ${key}: ${indented(text)} # why\n`,
  "single quotes": (key, text) => `  - ${key}: '${indented(text).replaceAll("'", "''")}'\n`,
  "double quotes": (key, text) => `  - ${key}: "${indented(text).replaceAll('"', '\\"')}"\n`,
  literal: (key, text) => `  - ${key}: |-\n      ${indented(text)}\n`,
  folded: (key, text) => `  - ${key}: >-\n      ${indented(text)}\n`,
};

/** `null` if the file is refused, which must be at a line. */
function readBack(style, key, text) {
  try {
    return parse(`subtasks:\n${STYLES[style](key, text)}`).as(planSchema).subtasks[0][key];
  } catch (error) {
    expect(error).toBeInstanceOf(SwarmFileError);
    expect(error.faults[0].line).toBeGreaterThan(1);
    return null;
  }
}

test.each(Object.keys(STYLES))("a text survives, or the file is refused: %s", (style) => {
  let survivors = 0;
  const property = fc.property(fc.constantFrom("run", "instruction"), line, (key, text) => {
    // These are YAML's own syntax, typed as YAML wants it: the head of a block, and a comma before the brace.
    fc.pre(!/^[|>](?: #|$)/.test(text) && !(style === "in braces" && /,$/.test(text)));
    const read = readBack(style, key, text);
    if (read !== null) survivors += 1;
    expect([text, null]).toContain(read);
  });
  fc.assert(property, RUNS);
  expect(survivors).toBeGreaterThan(RUNS.numRuns / 10);
});

test.each(Object.keys(STYLES))("two commands stay two, or the file is refused: %s", (style) => {
  const property = fc.property(line, line, (first, second) => {
    const script = `echo ${first} end\necho ${second} end`;
    expect([script, null]).toContain(readBack(style, "run", script));
  });
  fc.assert(property, { ...RUNS, numRuns: 300 });
});

const anyText = fc
  .array(
    fc.oneof(
      fc.constantFrom(...WORDS, ..." \n\t\r\b\x1b\"'\u2028\uFEFF\u202E\u00A0", "\n", " ", "C:", "null"),
      fc.string({ unit: "binary", maxLength: 2 }),
    ),
  )
  .map((parts) => parts.join(""));
const anyPlan = fc.record({
  description: anyText,
  setup: anyText,
  subtasks: fc.array(
    fc.record({
      run: anyText,
      instruction: anyText,
      for_each: fc.array(anyText, { maxLength: 2 }),
      context: fc.record({
        metadata: fc.dictionary(anyText, fc.oneof(anyText, fc.integer(), fc.boolean()), { maxKeys: 2 }),
      }),
    }),
    { maxLength: 2 },
  ),
});

test("a printed plan reads back the same, and cannot steer a terminal", () => {
  const property = fc.property(anyPlan, (plan) => {
    const text = writeSwarmFile(plan);
    expect(text.match(CONTROLS)).toBeNull();
    expect(parse(text).value).toEqual(plan);
    expect(parse(JSON.stringify(plan, null, "\t"), "s.json").value).toEqual(plan);
  });
  fc.assert(property, RUNS);
});
