import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { Git } from "../../runner/git/git.ts";
import { kindFromPath } from "../../schema/catalog/paths.ts";
import { refSchema } from "../../schema/git.ts";
import { DEFAULT_AGENT } from "../../schema/swarm/plan.ts";
import { findDefinitionFolders } from "../catalog/definition-folders.ts";
import { readDirectory } from "../catalog/read-directory.ts";
import { findCheckout, knownBranches } from "../own-repository.ts";
import { packageFile } from "../package-files.ts";
import { UserError } from "../user-error.ts";
import { packSelf } from "./packed-copy.ts";
import { findProjectChecks, lacksTestScript, type ProjectChecks } from "./project-checks.ts";
import { findBuildingManifest } from "./setup-inputs.ts";
import { renderWorkflow } from "./workflow.ts";

export interface InitOptions {
  branch?: string;
  package?: string;
  /** Whether to write the GitHub workflow, and the copy of swarmdex that it installs. */
  workflow: boolean;
}

export interface InitReport {
  /** What to deploy. */
  folder: string;
  adopted: boolean;
  branch: string;
  files: { path: string; status: "created" | "kept" }[];
  /** The template, and the commands that were written into it. `null` if it was there already. */
  template: { path: string; checks: ProjectChecks | null } | null;
  warnings: string[];
}

type Contents = Record<string, () => Promise<string | Uint8Array>>;

const WORKFLOW = ".github/workflows/swarmdex.yml";
const PACKED_COPY = ".github/swarmdex/swarmdex.tgz";
/** The usual .gitignore of a Node project has `*.tgz`, and the rule nearest to a file wins. */
const KEEP_PACKED_COPY = ".github/swarmdex/.gitignore";
const KEEP_RULE = "# The workflow installs this file, so it must be committed.\n!swarmdex.tgz\n";
const SCHEMA = ".github/swarmdex/swarm.schema.json";
/** No name on the registry, and no credential, since the workflow is committed. */
const PACKAGE_URL = /^(?:(?:git\+)?https:\/\/|git\+ssh:\/\/(?:\w+@)?|git\+file:\/\/|github:)[\w:./#+~%=-]+$/;

export async function init(dir: string, options: InitOptions): Promise<InitReport> {
  if (options.package !== undefined && !PACKAGE_URL.test(options.package)) {
    throw new UserError("--package takes a git URL (git+https://HOST/PATH#TAG) or a tarball's, without credentials");
  }
  if (options.branch !== undefined && !refSchema.safeParse(options.branch).success) {
    throw new UserError(`"${options.branch}" is not a branch name`);
  }
  if (existsSync(dir) && !statSync(dir).isDirectory()) throw new UserError(`${dir} is a file: name a folder`);
  await mkdir(dir, { recursive: true });
  const checkout = await findCheckout(dir);
  const { atOrigin, current } = await knownBranches(dir);
  const branch = options.branch ?? atOrigin ?? current ?? "main";
  const [own, other] = findDefinitionFolders(dir);
  const folder = own ?? "agents";
  const agentsFolder = folder === ".claude" ? ".claude/agents" : folder;
  const template = `${agentsFolder}/swarms/fix.yaml`;
  const hasAgents = [own, other].some((each) => each && holdsAgents(path.join(dir, each)));
  const source = options.package ?? `./${PACKED_COPY}`;
  const installsCopy = await readFile(path.join(dir, WORKFLOW), "utf8").then(
    (workflow) => workflow.includes(PACKED_COPY),
    () => !options.package,
  );
  // A swarm's commands run at the top of the repository.
  const root = checkout?.root ?? dir;
  const checks = findProjectChecks(root);
  const building = checks && (await findBuildingManifest(root));
  const files = await createMissing(dir, {
    ...(!hasAgents && starterAgents(agentsFolder)),
    [template]: () =>
      renderTemplate(template, hasAgents ? path.join(dir, folder) : packageFile("agents"), checks, building),
    [SCHEMA]: () => readFile(packageFile("dist", "swarm.schema.json")),
    ...(options.workflow && installsCopy && { [PACKED_COPY]: packSelf, [KEEP_PACKED_COPY]: async () => KEEP_RULE }),
    ...(options.workflow && { [WORKFLOW]: async () => renderWorkflow({ folder, branch, source }) }),
  });
  if (!checkout) await new Git(dir).run(["init", "--quiet", `--initial-branch=${branch}`]);

  const refused = readDirectory(path.join(dir, folder)).files.filter(({ status }) => status === "refused");
  const warnings = refused.map((each) => `${folder}/${each.path} will be refused: ${each.message}`);
  for (const file of await findIgnored(dir, files)) {
    warnings.push(`git ignores ${file}, so a commit would leave it out. Add it with: git add --force ${file}`);
  }
  if (other) warnings.push(`${other}/ has agents or skills too, and a deploy takes only ${folder}/`);
  if (options.workflow && checkout && checkout.root !== realpathSync(dir)) {
    warnings.push(`GitHub reads workflows only at the top of a repository, which here is ${checkout.root}`);
  }
  const isNew = files.some((file) => file.path === template && file.status === "created");
  if (isNew && checks && lacksTestScript(root, checks)) {
    warnings.push(
      `package.json has no "test" script, so \`check\` and \`verify\` will fail: add one, or change them in ${template}`,
    );
  }
  const written = isNew ? { path: template, checks } : null;
  return { folder, adopted: own !== undefined, branch, files, template: written, warnings };
}

/** All is made before any is written, so that a failure leaves no half of a set-up. */
async function createMissing(dir: string, contents: Contents): Promise<InitReport["files"]> {
  const files = await Promise.all(
    Object.entries(contents).map(async ([file, make]) => {
      const isTaken = lstatSync(path.join(dir, file), { throwIfNoEntry: false });
      return { file, content: isTaken ? null : await make() };
    }),
  );
  for (const { file, content } of files) {
    if (content === null) continue;
    await mkdir(path.dirname(path.join(dir, file)), { recursive: true });
    await writeFile(path.join(dir, file), content, { flag: "wx" });
  }
  return files.map(({ file, content }) => ({ path: file, status: content === null ? "kept" : "created" }));
}

async function findIgnored(dir: string, files: InitReport["files"]): Promise<string[]> {
  const { stdout } = await new Git(dir).ask(["check-ignore", "--", ...files.map((file) => file.path)]);
  return stdout.split("\n").filter(Boolean);
}

/** One that is refused counts: it is the team's own, and wants mending. */
function holdsAgents(folder: string): boolean {
  const { definitions, files } = readDirectory(folder);
  const hasRefused = files.some((file) => file.status === "refused" && kindFromPath(file.path) === "agent");
  return hasRefused || definitions.some(({ kind }) => kind === "agent");
}

function starterAgents(folder: string): Contents {
  const names = readdirSync(packageFile("agents")).filter((name) => name.endsWith(".md"));
  return Object.fromEntries(names.map((name) => [`${folder}/${name}`, () => readFile(packageFile("agents", name))]));
}

/** A built-in agent stands in for each one that the team does not have. */
async function renderTemplate(
  file: string,
  agentsDir: string,
  checks: ProjectChecks | null,
  buildingManifest: string | null,
): Promise<string> {
  const agents = readDirectory(agentsDir).definitions.flatMap(({ kind, name }) => (kind === "agent" ? [name] : []));
  const text = (await readFile(packageFile("agents", "swarms", "fix.yaml"), "utf8"))
    .replace(/(?<=\$schema=).*/, path.posix.relative(path.posix.dirname(file), SCHEMA))
    .replace(/(?<=^ +(?:agent|review): ).*/gm, (name) => (agents.includes(name) ? name : DEFAULT_AGENT));
  if (!checks) return text;
  const inputs = `setup_inputs: [${checks.inputs.map((input) => JSON.stringify(input)).join(", ")}]`;
  const whyNot = `# The install of ${JSON.stringify(buildingManifest)} may build from your source. To reuse it, add what it reads:`;
  return text
    .replace(/^# setup: .*/m, `setup: ${checks.setup}`)
    .replace(/^# setup_inputs: .*/m, () => (buildingManifest ? `${whyNot}\n# ${inputs}` : inputs))
    .replace(/^# verify: .*/m, `verify: ${checks.verify}`)
    .replace(/(?<=^ +)# check: .*/m, `check: ${checks.verify}`);
}
