import { existsSync, statSync } from "node:fs";
import path from "node:path";
import { templateNameSchema } from "../../schema/catalog/catalog.ts";
import { describeIssues } from "../../schema/problem.ts";
import { type Plan, planSchema } from "../../schema/swarm/plan.ts";
import { findUnfilledPlaceholder, findWrongReference } from "../../schema/swarm/plan-placeholders.ts";
import type { TemplateStart } from "../../schema/templates/api.ts";
import { expandTemplate, TEMPLATE_KEYS, templateSchema } from "../../schema/templates/template.ts";
import { findCheckout } from "../own-repository.ts";
import { UserError } from "../user-error.ts";
import { planIn, readSwarmFile } from "./plan-file.ts";

/** A file comes before a template of its name. A folder does not: `swarmdex run docs` is no mistake. */
export function isTemplateName(target: string): boolean {
  if (/\.(?:ya?ml|json)$/i.test(target) || !templateNameSchema.safeParse(target).success) return false;
  return statSync(target, { throwIfNoEntry: false })?.isDirectory() ?? true;
}

export async function findTemplateFile(name: string): Promise<string> {
  const root = (await findCheckout())?.root ?? process.cwd();
  const files = ["agents", ".claude/agents"].flatMap((folder) =>
    ["json", "yaml", "yml"].map((extension) => path.join(root, folder, "swarms", `${name}.${extension}`)),
  );
  const file = files.find(existsSync);
  if (file) return path.relative(".", file);
  throw new UserError(
    `There is no file ${name}, and no template of that name in ${path.join(root, "agents/swarms")}. ` +
      "To start a deployed one, set SWARMDEX_URL",
  );
}

export function repoFrom({ repo, ref }: { repo?: string; ref?: string }): Plan["repo"] {
  if (repo === undefined && ref !== undefined) throw new UserError("--ref needs --repo");
  if (repo === undefined) return undefined;
  const parsed = planSchema.shape.repo.safeParse({ url: existsSync(repo) ? path.resolve(repo) : repo, ref });
  if (!parsed.success) throw new UserError(`--repo: ${describeIssues(parsed.error)}`);
  return parsed.data;
}

/** `planSubtasks` finds the same fault, but knows no line of the file. */
const filledPlanSchema = planSchema.superRefine(
  (plan, context) => {
    const fault = findUnfilledPlaceholder(plan) ?? findWrongReference(plan);
    if (fault) context.addIssue({ code: "custom", ...fault });
  },
  { when: ({ issues }) => issues.length === 0 },
);

/** A file is a template if it lies in a swarms folder of agents, or has a key that only templates have. */
export async function planOfFile(file: string, { inputs = {}, repo }: TemplateStart): Promise<Plan> {
  const content = await readSwarmFile(file);
  const isTemplate =
    path.dirname(path.resolve(file)).endsWith(path.join("agents", "swarms")) ||
    TEMPLATE_KEYS.some((key) => key in content.value);
  if (!isTemplate) {
    if (Object.keys(inputs).length > 0) throw new UserError(`${file} declares no \`inputs\`, so --input has no use`);
    content.as(filledPlanSchema);
    return { ...planIn(content, file), ...(repo && { repo }) };
  }
  const template = content.as(templateSchema);
  const name = template.name ?? path.parse(file).name;
  const expanded = expandTemplate({ ...template, name, repo: repo ?? template.repo }, { inputs });
  if (!expanded.ok) throw new UserError(`${file}: ${expanded.detail}`);
  const { plan } = expanded.value;
  const report = { pull_request: template.report.pull_request };
  // `repo: null` asks for no repository, where leaving it out asks for the checkout's.
  return { ...plan, report, repo: plan.repo ?? template.repo };
}
