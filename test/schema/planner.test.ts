import { expect, test } from "vitest";
import { readPlannerAnswer } from "../../schema/swarm/planner.ts";

const findAgent = () => ({ max_steps: null, needs_worktree: null });
const read = (subtasks, check = null) =>
  readPlannerAnswer(JSON.stringify({ subtasks }), { maxSubtasks: 10, check }, findAgent, new Date());
const planned = (...given) => {
  const plan = read(...given);
  expect(plan.detail).toBeUndefined();
  return plan.value.map(({ subtask }) => subtask);
};

const FOUND = "{{ outputs.survey.found }}";
const survey = { id: "survey", instruction: "Look", outputs: { found: { type: "list" } } };
const each = { id: "each", dependencies: ["survey"], for_each: FOUND, instruction: "Mend {{ item }}" };

test("a plan may have outputs, a list and conditions, and what it only quotes stays text", () => {
  const instruction = `Tell of ${FOUND}, {{ item }}, {{event.a}} and {{! inputs.b }}`;
  const tell = { id: "tell", dependencies: ["each"], when: FOUND, instruction };
  const [, group, told] = planned([survey, { ...each, check: true }, tell], "grep '{{ item }}' a");
  const found = { subtask: "survey", output: "found" };
  expect(group).toMatchObject({ check: "grep '{{ item }}' a", compiled: { for_each: found } });
  expect(group.compiled.instruction).toEqual(["Mend ", { item: true }]);
  expect(told.compiled).toEqual({
    when: found,
    instruction: ["Tell of ", found, ", {{ item }}, {{event.a}} and {{! inputs.b }}"],
  });
  expect(planned([{ instruction: FOUND }])[0].compiled?.instruction).toBeUndefined();
});

test("a plan's lists share what max_subtasks leaves", () => {
  const subtasks = planned([survey, each, { ...each, id: "other" }, { ...each, id: "few", max_items: 2 }]);
  expect(subtasks.map(({ max_items }) => max_items)).toEqual([null, 3, 3, 2]);
});

test.for([
  [{ max_items: 10 }, /11 subtasks, with each for_each counted as its max_items.*max_subtasks, which is 10/],
  [{ for_each: ["a"] }, /for_each.*write a subtask for each item/],
  [{ for_each: "{{ outputs.survey.fond }}" }, /did you mean "found"/],
  [{ instruction: "{{ outputs.survy.found }}" }, /did you mean "survey"/],
  [{ dependencies: [] }, /Add "survey" to its `dependencies`/],
  [{ agent: "{{ item }}" }, /agent.*is read only in/],
  [{ env: { A: "{{ item }}" } }, /env/],
  [{ compiled: {} }, /compiled/],
])("%j is refused with its cause", ([fields, cause]) => {
  expect(read([survey, { ...each, ...fields }]).detail).toMatch(cause);
});
