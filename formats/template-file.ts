// Reads a swarm file into the definition of a template.

import { definitionSchema, templateNameSchema } from "../schema/catalog/catalog.ts";
import { nameFromPath } from "../schema/catalog/paths.ts";
import { isForgeName } from "../schema/forges.ts";
import { LIMITS } from "../schema/limits.ts";
import { describeIssues } from "../schema/problem.ts";
import { DEFAULT_AGENT } from "../schema/swarm/plan.ts";
import { agentsNamedIn } from "../schema/templates/agents.ts";
import { templateSchema } from "../schema/templates/template.ts";
import { byteLength, listSome } from "../schema/text.ts";
import { type Reading, TOO_LARGE } from "./agent-file/agent-file.ts";
import { sha256 } from "./sha256.ts";
import { parseSwarmFile } from "./swarm-file/read.ts";
import { SwarmFileError } from "./swarm-file/source.ts";

/** The second form is a repository's root, deployed whole. */
export function isTemplatePath(file: string): boolean {
  return /^(?:agents\/)?swarms\/[^./][^/]*\.(?:ya?ml|json)$/i.test(file);
}

/** Does no I/O. */
export function readTemplateFile(file: string, content: Uint8Array): Reading {
  const name = nameFromPath(file);
  const refuse = (message: string): Reading => ({ status: "refused", name, message });
  const misnamed = templateNameSchema.safeParse(name).error;
  if (misnamed) return refuse(describeIssues(misnamed));
  try {
    const parsed = parseSwarmFile(content, file);
    const template = parsed.as(templateSchema);
    if (template.on.webhook && isForgeName(name)) {
      return refuse(`/hooks/${name} takes that forge's events, so \`on.webhook\` would never fire: rename the file`);
    }
    const description = template.description ?? "";
    const header = JSON.stringify({ name, description });
    const body = JSON.stringify(parsed.value);
    if (byteLength(body) > LIMITS.fileBytes) return refuse(`${TOO_LARGE}, once its aliases are expanded`);
    const fields = { name, path: file, description, truncated: false, header: sha256(header), body: sha256(body) };
    const definition = definitionSchema.parse({ kind: "template", ...fields });
    return { status: "loaded", definition, header, body, message: null };
  } catch (error) {
    if (!(error instanceof SwarmFileError)) throw error;
    // The report's row already names the file.
    const causes = error.faults.map(({ line, cause }) => (line === null ? cause : `Line ${line}: ${cause}`));
    return refuse(causes.join(". "));
  }
}

export function describeAbsentAgents(reading: Reading, hasAgent: (name: string) => boolean): string | null {
  if (!("definition" in reading)) return null;
  const named = agentsNamedIn(templateSchema.parse(JSON.parse(reading.body)));
  const absent = named.filter((name) => name !== DEFAULT_AGENT && !hasAgent(name));
  return absent.length > 0
    ? `Cannot start unless these agents are built in or in another layer: ${listSome(absent)}`
    : null;
}
