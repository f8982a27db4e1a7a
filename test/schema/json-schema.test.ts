import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { Ajv, addFormats } from "@modelcontextprotocol/client/validators/ajv";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { templateSchema } from "../../schema/templates/template.ts";
import { startServer } from "../support/server.ts";

const SHIPPED = path.resolve("dist/swarm.schema.json");
const schema = JSON.parse(readFileSync(SHIPPED, "utf8"));
const ajv = new Ajv({ allowUnionTypes: true });
addFormats(ajv);
const validate = ajv.compile(schema);

const examples = ["examples", "agents/swarms"].flatMap((dir) =>
  readdirSync(dir).flatMap((name) => (name.endsWith(".yaml") ? [path.join(dir, name)] : [])),
);

test.each(examples)("%s points editors to the schema, and meets it", (file) => {
  const text = readFileSync(file, "utf8");
  expect(path.resolve(path.dirname(file), /^# yaml-language-server: \$schema=(.*)/.exec(text)[1])).toBe(SHIPPED);
  expect(validate(parse(text)), ajv.errorsText(validate.errors)).toBe(true);
});

const withSubtask = (yaml) => ({ subtasks: [{ run: "make" }], ...parse(yaml) });

test.each([
  "subtasks: [{ id: 1, run: true, env: { PORT: 80 } }, { dependencies: [1], for_each: [1, 2], run: make }]",
  "on: { webhook: , schedule: '0 3 * * *', github: { event: push, branch: main } }",
  "on: { schedule: ['0 3 * * *'], github: [{ event: [push], allow: ['@octocat'] }] }",
  "inputs: { task: , count: { default: 3 } }",
  "repo: { url: /shop, branch: swarmdex/earlier }",
  "subtasks: [{ id: a, run: x, outputs: { b: { type: list } } }, { run: x, dependencies: [a], max_items: 5, for_each: &b '{{ outputs.a.b }}', when: *b, unless: *b }]",
  "$schema: ./swarm.schema.json",
])("it accepts what swarmdex does: %s", (yaml) => {
  expect(templateSchema.safeParse(withSubtask(yaml)).error).toBeUndefined();
  expect(validate(withSubtask(yaml)), ajv.errorsText(validate.errors)).toBe(true);
});

test.each([
  ["verfy", "verfy: make"],
  ["depends_on", "subtasks: [{ run: make, depends_on: [] }]"],
  ["reff", "repo: { url: /shop, reff: main }"],
  ["dollars", "budget: { dollars: 1 }"],
  ["cron", "on: { cron: '0 3 * * *' }"],
  ["actions", "on: { github: { event: push, actions: created } }"],
  ["defualt", "inputs: { task: { defualt: a } }"],
])("it names the misspelt key %s", (key, yaml) => {
  expect(validate(withSubtask(yaml))).toBe(false);
  expect(validate.errors.map(({ params }) => params.additionalProperty)).toContain(key);
});

test("the Worker serves the same schema without a token", async () => {
  const server = await startServer();
  onTestFinished(server.stop);
  expect(await server.expectStatus(200, "GET", "/swarm.schema.json", undefined, { token: null })).toEqual(schema);
});
