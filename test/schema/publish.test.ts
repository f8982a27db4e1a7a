import { expect, test } from "vitest";
import { parsePlan, planSubtasks } from "../../schema/swarm/plan.ts";
import { expandTemplate, templateSchema } from "../../schema/templates/template.ts";

const subtasks = [{ id: "a", run: "true" }];

test.for([
  ["fix-{{ event.title }}", "Crème brûlée: `rm -rf` ../x.lock @{1}", "fix-creme-brulee-rm-rf-x-lock-1"],
  ["fix/{{ event.none }}/{{ event.none }}-{{ event.title }}", "--force", "fix/unnamed/force"],
  ["fix/{{ event.title }}", "登录失败", "fix/unnamed"],
  ["fix/{{ event.none }}.{{ event.title }}", "登录失败", "fix/unnamed"],
  ["fix/deps.{{ event.title }}", "lock", "fix/deps-lock"],
  ["{{ event.title }}", "long ".repeat(5000), "long-long-long-long-long-long-long-long"],
  ["{{ event.title }}", "x".repeat(500), "x".repeat(40)],
  ["deps.{{ event.title }}", "lock", "deps-lock"],
  ["{{ event.title }}", "🎉", null],
])("the branch %s becomes a safe name", ([branch, title, expected]) => {
  const template = templateSchema.parse({ publish: { branch, history: "squash" }, subtasks });
  const { plan } = expandTemplate(template, { event: { title } }).value;
  expect(plan.publish).toEqual({ branch: expected, history: "squash" });
});

test.for(["two words", "a..b", "a/", "é".repeat(101), "{{ inputs.name }}"])("the branch %s is refused", (branch) => {
  const plan = parsePlan({ publish: { branch }, subtasks }).value;
  expect(planSubtasks(plan, () => undefined).detail).toContain("publish.branch");
});
