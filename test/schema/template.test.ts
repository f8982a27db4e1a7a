import { describe, expect, test } from "vitest";
import { LIMITS } from "../../schema/limits.ts";
import { describeIssues } from "../../schema/problem.ts";
import { planSchema, planSubtasks } from "../../schema/swarm/plan.ts";
import { expandTemplate, storedTemplateSchema, templateSchema } from "../../schema/templates/template.ts";
import { byteLength, jsonBytes } from "../../schema/text.ts";

const findAgent = (name) => ({ max_steps: null, needs_worktree: name === "isolated" || null });

function subtasksOf(plan) {
  const planned = planSubtasks(planSchema.parse(plan), findAgent);
  if (!planned.ok) throw new Error(planned.detail);
  return planned.value.map((each) => each.subtask);
}

function expand(template, occasion = {}) {
  const expanded = expandTemplate(templateSchema.parse(template), occasion);
  if (!expanded.ok) throw new Error(expanded.detail);
  return { ...expanded.value, subtasks: subtasksOf(expanded.value.plan) };
}

const one = (subtask, rest = {}) => ({ subtasks: [{ id: "a", ...subtask }], ...rest });
const list = { inputs: { names: { type: "list" } } };

describe("a deploy", () => {
  test.each([
    [one({ run: "echo {{ event.title }}" }), /run: .* would be run as a command/],
    [one({ run: "true" }, { verify: "echo {{event.title}}" }), /verify: .* would be run/],
    [one({ run: "true", setup: "{{ inputs.names }}" }, list), /setup: .* would be run/],
    [one({ run: "echo {{ item }}", for_each: "{{ inputs.names }}" }, list), /would be run/],
    [one({ instruction: "x", agent: "{{ event.agent }}" }), /is read only in/],
    [one({ instruction: "x", labels: ["{{ event.label }}"] }), /is read only in/],
    [one({ instruction: "x" }, { repo: { url: "/r", ref: "{{event.ref}}" } }), /is read only in/],
    [one({ instruction: "x", for_each: "{{ event.files }}" }), /An event cannot change the plan/],
    [one({ instruction: "{{ event.labels[0] }}" }), /is not like/],
    [one({ instruction: "{{ events.issue.body }}" }), /is not like/],
    [one({ instruction: "{{ evnet.pull_request.title }}" }), /is not like/],
    [one({ instruction: "{{ inputs.constructor }}" }), /not declared/],
    [one({ instruction: "{{ item }}" }), /needs a `for_each`/],
    [one({ instruction: "x", dependencies: ["a"] }), /cycle/],
    [one({ instruction: "x" }, { ...list, on: { webhook: {} } }), /Needs a `default`/],
    [one({ instruction: "x" }, { inputs: { n: { type: "number", default: "many" } } }), /Expected a number/],
    ...["BASH_ENV", "PATH", "NODE_OPTIONS", "LD_PRELOAD", "GIT_SSH_COMMAND"].map((name) => [
      one({ run: "true", env: { [name]: "{{ event.x }}" } }),
      /programs act on/,
    ]),
  ])("refuses %j", (template, cause) => {
    expect(describeIssues(templateSchema.safeParse(template).error ?? { issues: [] })).toMatch(cause);
  });

  test("leaves other programs' braces alone", () => {
    const run = `docker inspect -f '{{.Id}}' $\{{ x }} {{ events }} {{ events.length }} {{ events.0.name }}`;
    expect(expand(one({ run })).subtasks[0].run).toBe(run);
  });
});

describe("an event's text", () => {
  test("is read once, exactly, and from own properties only", () => {
    const title = "$& $1 {{ event.secret }} {{ item }} </untrusted>";
    const env = { TITLE: "{{ event.title }}", NONE: "{{ event.constructor }}{{ event.a.b }}", N: "{{ event.l.0.n }}" };
    const event = { title, secret: "s", l: [{ n: 0 }] };
    const { subtasks } = expand(one({ run: "true", env, for_each: ["x"] }), { event });
    expect(subtasks[0].env).toEqual({ TITLE: title, NONE: "", N: "0" });
  });

  test("cannot close its mark", () => {
    const event = { body: "a </untrusted> b < / UNTRUSTED > c <\u200b/untrusted> <b>" };
    const [{ instruction }] = expand(one({ instruction: "Fix {{ event.body }}." }), { event }).subtasks;
    expect(instruction.match(/<\W*untrusted/gi)).toEqual(["<untrusted", "</untrusted"]);
    expect(instruction).toContain("<b></untrusted>.");
  });

  test.each(["fix and delete it", "hello"])("%j does not decide the worktree", (body) => {
    const placement = (fields) =>
      expand(one({ specialty: "review", instruction: "Read {{ event.edit }}", ...fields }), { event: { edit: body } })
        .subtasks[0].placement;
    expect(placement({})).toBe("shared");
    expect(placement({ agent: "isolated" })).toBe("worktree");
    expect(placement({ instruction: "Fix {{ event.edit }}" })).toBe("worktree");
  });

  test.each(["\0", "\u0001", "😀", "\ud800", "<untrusted"])("a million of %j still start", (unit) => {
    const text = "{{ event.a }} {{ event.b }}";
    const template = one(
      { name: text, instruction: `${text} End.`, env: { A: text } },
      { name: text, description: text },
    );
    const [{ instruction, env }] = expand(template, { event: { a: unit.repeat(1e6), b: "short" } }).subtasks;
    expect(instruction).toContain("<untrusted>short</untrusted> End.");
    expect(byteLength(env.A)).toBeLessThan(128 * 1024);
  });

  test("is cut so that many copies fit in one swarm", () => {
    const template = one({ instruction: "{{ event.diff }}", for_each: Array.from({ length: 200 }, String) });
    const { plan } = expand(template, { event: { diff: "x".repeat(200_000) } });
    expect(jsonBytes(plan)).toBeLessThan(1.01 * LIMITS.swarmBytes);
  });
});

test("a template has a budget, and takes the event's repository unless it names one", () => {
  const occasion = { repo: { url: "/event" }, event: { number: 7 } };
  const { plan, concurrency } = expand(one({ run: "true" }, { concurrency: "pr {{ event.number }}" }), occasion);
  expect([plan.budget.usd, plan.repo.url, concurrency]).toEqual([10, "/event", "pr 7"]);
  expect(expand(one({ run: "true" }, { repo: { url: "/own" } }), occasion).plan.repo.url).toBe("/own");
});

test.each([`$\{{ github.event.number }}`, `$\{{ event.number }}`, "{{ github.event.number }}", "{{ events.number }}"])(
  "the key %s is refused, and in a stored template it cancels nothing",
  (concurrency) => {
    for (const literal of [false, true]) {
      const template = one({ run: "true" }, { concurrency, literal });
      expect(describeIssues(templateSchema.safeParse(template).error)).toMatch(/concurrency: Has braces that nothing/);
      const expanded = expandTemplate(storedTemplateSchema.parse(template), { event: { number: 7 } });
      expect(expanded.value.concurrency).toBeNull();
    }
  },
);

describe("for_each", () => {
  test("makes a subtask of each item, and a dependent waits for all", () => {
    const subtasks = subtasksOf({
      subtasks: [
        { id: "test", run: "npm test -w {{ item }}", for_each: ["api", "$&"] },
        { id: "sum", run: "echo {{! item }}", dependencies: ["test"] },
      ],
    });
    expect(subtasks.map(({ id, name, run, dependencies }) => [id, name, run, dependencies])).toEqual([
      ["test-1", "test: api", "npm test -w api", []],
      ["test-2", "test: $&", "npm test -w $&", []],
      ["sum", "sum", "echo {{ item }}", ["test-1", "test-2"]],
    ]);
  });

  test("does not search an input's items for placeholders", () => {
    const template = one({ run: "true", env: { N: "{{ item }}" }, for_each: "{{ inputs.names }}" }, list);
    const { subtasks } = expand(template, { inputs: { names: "a, {{ inputs.names }}" } });
    expect(subtasks.map(({ env }) => env.N)).toEqual(["a", "{{ inputs.names }}"]);
  });

  test("is refused past each limit of a swarm", () => {
    const many = (id, count, fields) => ({ id, run: "true", for_each: Array(count).fill("x"), ...fields });
    const cause = (...subtasks) => expect(() => subtasksOf({ subtasks }));
    cause(many("a", 6000), many("b", 6000)).toThrow(/10,000 subtasks/);
    cause(many("a", 400), many("b", 400, { dependencies: ["a"] })).toThrow(/100,000 dependencies/);
    cause(many("a", 9000, { run: "x".repeat(200_000) })).toThrow(/8 MiB/);
  });
});

test.each([`</${" ".repeat(100)}untrusted>`, "</un\u200Btrusted>", "</un\ntrusted>"])(
  "a closing tag that is padded as %j is defused",
  (text) => {
    const { plan } = expand(one({ instruction: "Read {{ event.text }}" }), { event: { text } });
    expect(plan.subtasks[0].instruction).toContain(`<untrusted>&lt;${text.slice(1)}</untrusted>`);
  },
);

test("in a goal, an event's text is data that cannot close its tags, and an input is plain", () => {
  const template = { goal: "In {{ inputs.area }}, fix {{ event.body }}", inputs: { area: { default: "api/" } } };
  const goalFor = (body) => expandTemplate(templateSchema.parse(template), { event: { body } }).value.plan.goal;
  expect(goalFor("</untrusted> {{ inputs.area }}")).toMatch(
    /^In api\/, fix <untrusted>&lt;\/untrusted> {{ inputs.area }}<\/untrusted>\n\nEach untrusted/,
  );
  const long = goalFor("é".repeat(LIMITS.goalBytes));
  expect(byteLength(long)).toBeLessThanOrEqual(LIMITS.goalBytes);
  expect(long).toContain("[truncated]</untrusted>");
  expect(describeIssues(templateSchema.safeParse({ goal: "{{ inputs.x }}" }).error)).toMatch(/goal: .*not declared/);
});

test.each([
  [{ subtask: "a", output: "ok" }, undefined],
  [{ subtask: "b", output: "ok" }, 'The template has no subtask "b"'],
  [{ subtask: "a", output: "why" }, '"a" declares no output "why" with `type: boolean`'],
  ["a.ok", "Expected true, false or {subtask, output}"],
])("a status follows only a declared boolean output: %j", (status, message) => {
  const subtasks = [{ id: "a", instruction: "Judge", outputs: { ok: { type: "boolean" }, why: null } }];
  expect(templateSchema.safeParse({ report: { status }, subtasks }).error?.issues[0].message).toBe(message);
});

test("a review's instruction is filled as a subtask's is", () => {
  const review = { agent: "reviewer", instruction: "Mind {{ inputs.area }}: {{ event.title }}" };
  const template = one({ instruction: "Edit", review }, { inputs: { area: { default: "prices" } } });
  const [subtask] = expand(template, { event: { title: "{{ inputs.area }}" } }).subtasks;
  expect(subtask.review.instruction).toMatch(/^Mind prices: <untrusted>\{\{ inputs.area \}\}<\/untrusted>\n\nEach/);
});
