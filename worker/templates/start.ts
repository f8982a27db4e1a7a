// Starts a template by its name, with the inputs that a caller gives.

import type { Selection } from "../../schema/catalog/catalog.ts";
import { destinationFields } from "../../schema/swarm/source.ts";
import type { ListedTemplate, TemplateStart } from "../../schema/templates/api.ts";
import { typeOf } from "../../schema/templates/inputs.ts";
import { type Expansion, expandTemplate } from "../../schema/templates/template.ts";
import { listSome } from "../../schema/text.ts";
import type { Caller } from "../auth/caller.ts";
import { type FoundTemplate, listTemplates } from "../catalog/find-template.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { destinationFor } from "../swarm/destination.ts";
import { type Submitted, submitSwarm, swarmIdFor } from "../swarm/submit.ts";
import { admitStart } from "../triggers/access.ts";
import { requireRepository } from "../triggers/needs-repository.ts";
import { describeStart } from "../triggers/starts.ts";

export async function requireTemplate(env: Env, selection: Partial<Selection>, name: string): Promise<FoundTemplate> {
  const templates = await listTemplates(env, selection);
  const found = templates.find((each) => each.name === name);
  if (found) return found;
  const names = templates.map((each) => each.name);
  const known = names.length > 0 ? `There are: ${listSome(names, 20)}` : "None is deployed";
  throw new HttpProblem(404, "unknown_template", `There is no template named "${name.slice(0, 128)}". ${known}`);
}

export function describeTemplate({ name, layer, path, template }: FoundTemplate): ListedTemplate {
  const inputs = Object.entries(template.inputs).map(([key, input]) => [key, { ...input, type: typeOf(input) }]);
  return {
    name,
    description: template.description ?? null,
    layer,
    path,
    triggers: Object.keys(template.on),
    inputs: Object.fromEntries(inputs),
    has_repo: Boolean(template.repo),
    repo: template.repo ? { url: template.repo.url, ref: template.repo.ref ?? null } : null,
  };
}

export function expandStart({ template }: FoundTemplate, { inputs, repo }: TemplateStart): Expansion {
  const expanded = expandTemplate({ ...template, repo: repo ?? template.repo }, { inputs });
  if (!expanded.ok) throw new HttpProblem(422, "invalid_inputs", expanded.detail);
  return expanded.value;
}

export async function startTemplate(
  env: Env,
  found: FoundTemplate,
  given: TemplateStart,
  caller: Caller,
  key: string = crypto.randomUUID(),
): Promise<Submitted> {
  const { plan, concurrency } = expandStart(found, given);
  const destination = destinationFields(destinationFor(env, found.template, plan));
  const source = { template: found.name, trigger: "api", delivery: null, ...destination } as const;
  await requireRepository(env, found, plan, "name");
  const start = describeStart(await swarmIdFor(caller, key), found, plan.repo?.url, concurrency);
  return admitStart(env, start, found.template.max_starts_per_hour, () => submitSwarm(env, plan, caller, key, source));
}
