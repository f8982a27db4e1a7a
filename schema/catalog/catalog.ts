import { z } from "zod";
import { commitSchema } from "../git.ts";
import { formatBytes, formatCount, LIMITS } from "../limits.ts";
import { effortSchema } from "../model-options.ts";
import { layerNameSchema } from "../swarm/plan.ts";
import { MAX_STEPS_RULE, maxStepsSchema } from "../swarm/subtask.ts";
import { modelTypeSchema, sourceTypeSchema, subagentIndexSchema } from "./agent.ts";
import { reviewSchema } from "./changes.ts";
import { folderKey, folderSchema, hashSchema, linkedFilesSchema } from "./skill-files.ts";
import { hasInvisibles } from "./text.ts";
import { describeVoidBan, findVoidBan } from "./tools.ts";

export const CATALOG_LIMITS = {
  /** The texts of one upload, which become one KV value. */
  packBytes: 2 * LIMITS.fileBytes,
  packTexts: 5000,
  /** A layer's metadata is held in memory whole, so its descriptions share this much. */
  descriptionBytes: 3 * LIMITS.fileBytes,
  /** Likewise its search terms. */
  layerTermBytes: 3 * LIMITS.fileBytes,
  termBytes: 8 * 1024,
  queryCharacters: 4000,
  releaseBytes: 16 * LIMITS.fileBytes,
  headerBytes: 64 * 1024,
  /** Every delivery is held against all of a layer's templates. */
  layerTemplates: 200,
  layerTemplateBytes: 4 * LIMITS.fileBytes,
} as const;

/** The index is plain text, so its version comes in this header. */
export const VERSION_HEADER = "catalog-version";

export const DEFAULT_LAYER_NAME = "default";

function isLayer(layer: string): boolean {
  const [whole, name] = /^(?:managed|(?:user|project)(?::(.*))?)$/.exec(layer) ?? [];
  return whole !== undefined && layerNameSchema.optional().safeParse(name).success;
}

/** Gives the full spelling: `managed`, `user:NAME` or `project:NAME`. */
export const layerSchema = z
  .string()
  .refine(isLayer, "Expected managed, user[:NAME] or project[:NAME], with a NAME such as web-shop")
  .transform((layer) => (layer === "user" || layer === "project" ? `${layer}:${DEFAULT_LAYER_NAME}` : layer));

/** Which user layer and which project layer a reader sees. `null` is `default`. */
export interface Selection {
  user: string | null;
  project: string | null;
}

/** Strict, because a misspelt `project` would otherwise be answered with another project's agents. */
export const selectionQuerySchema = z.strictObject({
  user: layerNameSchema.optional(),
  project: layerNameSchema.optional(),
});

export const catalogReadSchema = selectionQuerySchema.extend({
  version: z
    .string()
    .regex(/^[\da-f]{16}$/, "Expected the `version` that a list gave")
    .optional()
    .describe("The catalog as it was when a list gave this `version`."),
});

export function selectionOf(layer: string): Selection {
  const [type, name = null] = layer.split(":");
  return { user: type === "user" ? name : null, project: type === "project" ? name : null };
}

export { hashSchema };

/** URL parsers drop a path segment of dots, so no route could reach such a name. */
const definitionNameSchema = z
  .string("Expected text")
  .min(1)
  .max(128, "Expected at most 128 characters")
  .regex(/^(?!\.\.?$)[^\p{Cc}\p{Cs}\u2028\u2029]+$/u, "Expected a name on one line");

/** It is a segment of its hook's URL, where /hooks/github is taken. */
export const templateNameSchema = z
  .string()
  .regex(/^\w[\w.-]{0,63}$/, "A template is named by its file: use up to 64 letters, digits, '.', '_' or '-'")
  .refine((name) => name.toLowerCase() !== "github", 'No template may be named "github": rename the file');

const pathSchema = z.string().min(1).max(4096);
const namesSchema = z.array(z.string().min(1).max(1024)).max(500);

const commonFields = {
  name: definitionNameSchema,
  path: pathSchema,
  description: z.string(),
  truncated: z.boolean().describe("The description is cut. `header` has all of it."),
  header: hashSchema.describe("The text that holds the file's whole header, as JSON."),
  body: hashSchema,
  locked: z.literal(true).optional().describe("In `managed`: no other layer overrides this agent or skill."),
  terms: z
    .string()
    .max(CATALOG_LIMITS.termBytes)
    .optional()
    .describe("` stem:weights` for each search term. Without it, only the name and the description are searched."),
};

const countedLineSchema = z.object({
  summary: z.string().max(256),
  tokens: z.object({ short: z.int().positive(), full: z.int().positive() }),
});
export type CountedLine = z.infer<typeof countedLineSchema>;

export const definitionSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("agent"),
    ...commonFields,
    allowed_tools: namesSchema,
    disallowed_tools: namesSchema,
    model: z.string().min(1).max(256).nullable(),
    model_type: modelTypeSchema.nullable(),
    effort: effortSchema.optional(),
    skills: namesSchema,
    max_steps: z.int().positive().nullable(),
    needs_worktree: z.boolean().nullable(),
    read_only: z.boolean().optional().describe("Nothing that it writes is merged. Without it, the header decides."),
    line: countedLineSchema.optional().describe("Its line in the index. Without it, a budget counts the line's bytes."),
  }),
  z.object({
    kind: z.literal("skill"),
    ...commonFields,
    folder: folderSchema.optional().describe("The other files of its folder, if there are any."),
    disable_model_invocation: z.literal(true).optional().describe("Only a person starts it: no agent is given it."),
  }),
  z.object({ kind: z.literal("template"), ...commonFields, name: templateNameSchema }),
]);
export type Definition = z.infer<typeof definitionSchema>;
export type DefinitionKind = Definition["kind"];
export type AgentDefinition = Extract<Definition, { kind: "agent" }>;
export type SkillDefinition = Extract<Definition, { kind: "skill" }>;

/** Covers the ids of Bedrock, Vertex AI and gateways, and a suffix such as `[1m]`. */
const MODEL_ID = /^[\w@~][\w.:@/+=[\]-]*$/;

export function hasUsableMaxSteps(agent: Pick<AgentDefinition, "max_steps">): boolean {
  return maxStepsSchema.nullable().safeParse(agent.max_steps).success;
}

/** What a deploy may add. It is stricter than `definitionSchema`, which must go on reading all that is stored. */
export const newDefinitionSchema = definitionSchema.superRefine((definition, context) => {
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if (hasInvisibles(definition.name)) refuse("name", "Remove the invisible character");
  if (definition.kind === "template" && definition.locked) refuse("locked", "Only an agent or a skill can be locked");
  if (definition.kind !== "agent") return;
  for (const key of ["allowed_tools", "disallowed_tools"] as const) {
    if (definition[key].some(hasInvisibles)) refuse(key, "Remove the control or invisible character");
  }
  if (!hasUsableMaxSteps(definition)) refuse("max_steps", MAX_STEPS_RULE);
  const voidBan = findVoidBan(definition);
  if (voidBan !== undefined) refuse("disallowed_tools", describeVoidBan(voidBan));
  if (definition.model !== null && !MODEL_ID.test(definition.model)) {
    refuse("model", "Expected opus, sonnet, haiku, inherit or a model's id, without quotes");
  }
});

/** Each kind has names of its own. */
export function definitionKey({ kind, name }: Pick<Definition, "kind" | "name">): string {
  return `${kind}:${name}`;
}

/** The keys of what must be stored before a definition is published. */
export function textsOf(definition: Definition): string[] {
  const folder = definition.kind === "skill" ? definition.folder : undefined;
  return [definition.header, definition.body, ...(folder ? [folderKey(folder.id)] : [])];
}

export const TOO_MANY_DEFINITIONS = `A layer holds at most ${formatCount(LIMITS.layerDefinitions)} definitions`;

/** `sizes` are the bytes of each template's body. */
export function findTemplateExcess(sizes: readonly number[]): string | null {
  const { layerTemplates, layerTemplateBytes } = CATALOG_LIMITS;
  const bytes = sizes.reduce((sum, size) => sum + size, 0);
  if (sizes.length <= layerTemplates && bytes <= layerTemplateBytes) return null;
  return `A layer holds at most ${layerTemplates} templates, of ${formatBytes(layerTemplateBytes)} in all`;
}

export const hashListSchema = z.object({ hashes: z.array(hashSchema).max(2 * LIMITS.layerDefinitions) });
export const packSchema = z.object({ texts: z.array(z.string()).min(1).max(CATALOG_LIMITS.packTexts) });

export const releaseSchema = z
  .strictObject({
    commit: commitSchema.nullable().default(null),
    definitions: z.array(newDefinitionSchema).max(LIMITS.layerDefinitions, TOO_MANY_DEFINITIONS),
    refused: z
      .array(z.object({ path: pathSchema, name: z.string().nullable() }))
      .default([])
      .describe(
        "Files that could not be read. What the layer last had from each stays, or else no agent of its name runs.",
      ),
    seed: z
      .enum(["if_unused", "always"])
      .optional()
      .describe("Marks the version as a seed. `if_unused` replaces only a layer that is empty or holds a seed."),
    replace: z
      .boolean()
      .optional()
      .describe("Allows removing most of the layer, or bringing back what was rolled back."),
    strict: z.boolean().optional().describe("Publishes nothing if a file is refused."),
  })
  .meta({ id: "Release" });
export type Release = z.infer<typeof releaseSchema>;

export const dryRunSchema = z.strictObject({
  ...releaseSchema.shape,
  templates: z
    .array(z.string())
    .max(CATALOG_LIMITS.layerTemplates)
    .default([])
    .describe("The bodies of the release's templates. No other text is needed, and none is stored."),
});

export const publicationSchema = reviewSchema.extend({
  version: z.string().describe("The catalog as a reader who selects this layer now sees it."),
  layer_version: z.string(),
  changed: z.boolean(),
  kept: z.array(z.object({ path: z.string(), name: z.string() })),
});
export type Publication = z.infer<typeof publicationSchema>;

const listedAgentSchema = subagentIndexSchema
  .extend({
    resolved_model: z.string(),
    max_steps: z.int().nullable(),
    needs_worktree: z.boolean().nullable(),
    index_tokens: z.int().nullable().describe("What its line in the index costs."),
    prompt_bytes: z.int().describe("The size of its prompt, without skills."),
    truncated: z.boolean().describe("The description is cut. The agent's own route has all of it."),
    path: z.string().describe("Its file, within the folder that was deployed."),
    shadows: z
      .array(z.object({ source_type: sourceTypeSchema, path: z.string() }))
      .describe("The definitions of this name in lower layers, highest first."),
    locked: z.literal(true).optional().describe("No other layer overrides it."),
  })
  .meta({ id: "Agent" });
export type ListedAgent = z.infer<typeof listedAgentSchema>;

const listedSkillSchema = listedAgentSchema
  .pick({
    name: true,
    description: true,
    source: true,
    source_type: true,
    truncated: true,
    path: true,
    shadows: true,
    locked: true,
  })
  .extend({
    file_count: z.int().default(0).describe("How many files it has besides its SKILL.md."),
    file_bytes: z.int().default(0),
    disable_model_invocation: z.boolean().default(false).describe("Only a person starts it: no agent is given it."),
  })
  .meta({ id: "Skill" });
export type ListedSkill = z.infer<typeof listedSkillSchema>;

const definitionFileSchema = z
  .object({ header: z.record(z.string(), z.unknown()), body: z.string() })
  .describe("With `include=file`: every key of the file's header, and the text below it.");
export type DefinitionFile = z.infer<typeof definitionFileSchema>;

export const singleAgentSchema = listedAgentSchema.extend({ file: definitionFileSchema.optional() });
export const skillSchema = listedSkillSchema.extend({
  text: z.string(),
  files: linkedFilesSchema.default([]),
  file: definitionFileSchema.optional(),
});
export type Skill = z.infer<typeof skillSchema>;

const pageFields = { version: z.string(), next_cursor: z.string().nullable() };
export const agentListSchema = z.object({ ...pageFields, agents: z.array(listedAgentSchema) });
export const skillListSchema = z.object({ ...pageFields, skills: z.array(listedSkillSchema) });

/** A definition as `?include=file` gives it. */
export const agentFileSchema = listedAgentSchema.extend({ file: definitionFileSchema });
export type AgentFile = z.infer<typeof agentFileSchema>;
export const skillFileSchema = listedSkillSchema.extend({
  files: linkedFilesSchema.default([]),
  file: definitionFileSchema,
});
export type SkillFile = z.infer<typeof skillFileSchema>;
