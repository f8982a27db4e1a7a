import { expect, test } from "vitest";
import { planSchema, planSubtasks } from "../../schema/swarm/plan.ts";

function faultOf(keys, subtask = { run: "true" }) {
  const plan = planSchema.parse({ repo: { url: "https://git.example/a.git" }, ...keys, subtasks: [subtask] });
  return planSubtasks(plan, () => undefined).detail;
}

test("a negated command whose failure bash would pass over is refused, with its place and the cure", () => {
  const script = "! grep -q SECRET a\n# then\nnpm test";
  expect(faultOf({ verify: script })).toMatch(/^verify: .*! grep -q SECRET a.*\|\| exit 1/);
  expect(faultOf({ setup: script })).toMatch(/^setup: /);
  expect(faultOf({}, { run: script })).toMatch(/^subtasks\[0\]\.run: /);
});

test.each([
  "! grep -q 'a;b' a\nnpm test",
  "! grep -rq SECRET \\\n  src\nnpm test",
  "! grep -q SECRET a # no keys; ever\nnpm test",
  "npm run lint && npm test\necho done",
  "npm run lint && npm test; echo done",
  "npm run lint && npm test;\necho done",
  "npm ci; npm run lint && npm test; if [ -f a ]; then cat a; fi",
  "! grep -r TODO src; npm test",
  "cd web &&\n  npm test\ncd ../api && npm test",
])("the verify %j could fail and still pass, and is refused", (verify) => {
  expect(faultOf({ verify })).toMatch(/^verify: bash goes on after .*\|\| exit 1/);
});

test.each([
  "if [ -d src ]; then\n  ! grep -rq SECRET src\nfi",
  "npm ci\nnpm run lint &&\n  npm test",
  "npm run lint && npm test || exit 1\necho done",
  "(cd web && npm test)\n(cd api && npm test)",
  "[ -f .env ] && . ./.env\nnpm test",
  "git grep -q SECRET && exit 1\nnpm test",
  "node -e '\n! a && b\nc'\nnpm test",
  "npm test\n! grep -q SECRET a\n# the end\n",
  "! grep -q SECRET a || exit 1\nnpm test",
  "clean() {\n  ! grep -q SECRET a\n}\nclean",
  "! grep -q SECRET a\nexit $?",
  "npm ci; npm run lint && npm test;",
  "npm run lint && npm test;# both",
  "npm run lint && npm test || exit 1; echo done",
  "npm run lint && npm test; status=$?; rm -r tmp; exit $status",
  "npm run lint && npm test; exit",
  "cd web && sh -c 'a; b'",
  'cd web && echo "$(printf "a; b")"',
  "cd web && echo $(a; b) `c; d`",
  "cd web && { a; b; }",
  "cd web && for ((i = 0; i < 2; i++)); do npm test; done",
  "cd web && for f in a b; do node $f; done",
  "cd web && find . -exec node {} \\; -print",
  "if ! a && b; then c; else d && e; fi",
  "if a\n  ! b; then c; fi",
  "case $A in\n  a) b && c;;\n  *)\n    d && e;;\nesac",
  "cat > notes <<EOF\n! important\nEOF",
])("%j is taken as it is", (verify) => {
  expect(faultOf({ verify })).toBeUndefined();
});

test("a verify that is all comments is refused", () => {
  expect(faultOf({ verify: "# npm test\n" })).toMatch(/Runs nothing/);
});
