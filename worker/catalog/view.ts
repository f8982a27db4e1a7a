// Merges layers into the catalog that one user and project see. Of several definitions of a name, one wins.
import { priority, type SourceType, sourceTypeSchema } from "../../schema/catalog/agent.ts";
import {
  type AgentDefinition,
  DEFAULT_LAYER_NAME,
  type Definition,
  definitionKey,
  type ListedAgent,
  type Selection,
  type SkillDefinition,
} from "../../schema/catalog/catalog.ts";
import { folderKey } from "../../schema/catalog/skill-files.ts";
import { withoutInvisibles } from "../../schema/catalog/text.ts";
import { sha256Hex } from "../../schema/hash.ts";
import type { Env } from "../env.ts";
import { builtinLayer } from "./builtin.ts";
import { ImmutableCache } from "./cache.ts";
import { locksOf } from "./locks.ts";
import { bodyOf, type ManifestEntry, type RefusedAgent, readManifest } from "./manifest.ts";
import type { Pointer } from "./pointers.ts";
import type { TextRef } from "./texts.ts";

export interface Winner<Kind extends Definition> {
  entry: ManifestEntry<Kind>;
  source_type: SourceType;
  shadows: ListedAgent["shadows"];
}

/** The layers of one selection, merged. Each map is in order of name. */
export interface CatalogView {
  version: string;
  agents: Map<string, Winner<AgentDefinition>>;
  skills: Map<string, Winner<SkillDefinition>>;
  /** The path of each agent whose file was refused. What lower layers have of that name is not in `agents`. */
  refused: Map<string, string>;
}

interface Layer {
  source_type: SourceType;
  entries: ManifestEntry[];
  refused?: RefusedAgent[];
}

export interface SkillRef {
  name: string;
  text: TextRef;
  /** The list of its other files, if it has any: see skill-files.ts. */
  folder?: TextRef;
}

const VERSION_DIGITS = 16;
const ENTRY_BYTES = 900;

// A view keeps its entries alive after their manifest has left its own cache, so it is charged for them.
const views = new ImmutableCache<CatalogView>(({ agents, skills }) =>
  [...agents.values(), ...skills.values()].reduce(
    (sum, { entry }) => sum + ENTRY_BYTES + entry.description.length + (entry.terms?.length ?? 0),
    0,
  ),
);

export function layersOf({ user, project }: Selection): string[] {
  return ["managed", `user:${user ?? DEFAULT_LAYER_NAME}`, `project:${project ?? DEFAULT_LAYER_NAME}`];
}

export function sourceTypeOf(layer: string): SourceType {
  return sourceTypeSchema.parse(layer.split(":")[0]);
}

/** The layers of a project that are no one user's. */
export function sharedLayersOf(project: string | null): string[] {
  return layersOf({ user: null, project }).filter((layer) => sourceTypeOf(layer) !== "user");
}

export function skillRefOf(skill: ManifestEntry<SkillDefinition>): SkillRef {
  const { name, folder, folder_at } = skill;
  return {
    name,
    text: bodyOf(skill),
    ...(folder && folder_at && { folder: { id: folderKey(folder.id), ...folder_at } }),
  };
}

/** For a name that is known to be among `entries`. */
export function skillRefIn(entries: readonly ManifestEntry[], name: string): SkillRef {
  const entry = entries.find((each) => each.kind === "skill" && each.name === name);
  if (entry?.kind !== "skill") throw new Error(`The skill "${name}" is not in this version of its layer`);
  return skillRefOf(entry);
}

/** Those of an agent's skills that the view has, and that a model may be given. */
export function skillsOf(view: CatalogView, agent: AgentDefinition): SkillRef[] {
  return agent.skills
    .flatMap((name) => view.skills.get(name)?.entry ?? [])
    .filter((skill) => !skill.disable_model_invocation)
    .map(skillRefOf);
}

export async function versionOf(pointers: readonly Pointer[]): Promise<string> {
  const ids = [(await builtinLayer()).id, ...pointers.map(({ manifest }) => manifest)];
  return shortVersion(await sha256Hex(JSON.stringify(ids)));
}

export function shortVersion(hash: string): string {
  return hash.slice(0, VERSION_DIGITS);
}

export async function viewOf(env: Env, pointers: readonly Pointer[]): Promise<CatalogView> {
  return views.get(pointers.map(({ manifest }) => manifest).join(), async () => {
    const version = await versionOf(pointers);
    const deployed = pointers.map(async ({ layer, manifest }) => ({
      source_type: sourceTypeOf(layer),
      ...(manifest ? await readManifest(env, manifest) : { entries: [] }),
    }));
    const builtin: Layer = { source_type: "builtin", entries: (await builtinLayer()).entries };
    const layers: Layer[] = [builtin, ...withoutLockedNames(await Promise.all(deployed))];
    const ranked = layers
      .flatMap(({ source_type, entries }) => entries.map((entry) => ({ entry, source_type })))
      .sort((a, b) => compareNames(a.entry.name, b.entry.name) || priority(a) - priority(b));
    const view: CatalogView = { version, agents: new Map(), skills: new Map(), refused: new Map() };
    for (const { entry, source_type } of ranked) {
      if (entry.kind === "agent") placeOnTop(view.agents, entry, source_type);
      if (entry.kind === "skill") placeOnTop(view.skills, entry, source_type);
    }
    for (const layer of layers) hideRefused(view, layer);
    return view;
  });
}

/** Applied as layers are read, so that a lock also holds against an override that was deployed before it. */
function withoutLockedNames(layers: Layer[]): Layer[] {
  const locks = locksOf(layers.find(({ source_type }) => source_type === "managed")?.entries ?? []);
  if (locks.size === 0) return layers;
  return layers.map((layer) => {
    if (layer.source_type === "managed") return layer;
    const entries = layer.entries.filter((entry) => !locks.has(definitionKey(entry)));
    const refused = layer.refused?.filter(({ name }) => !locks.has(definitionKey({ kind: "agent", name })));
    return { ...layer, entries, refused };
  });
}

/** A refused file hides what it would have overridden, which may have more tools than the file gave. */
function hideRefused(view: CatalogView, layer: Layer): void {
  for (const { name, path } of layer.refused ?? []) {
    const winner = view.agents.get(name);
    if (winner && priority(winner) > priority(layer)) continue;
    view.agents.delete(name);
    view.refused.set(name, path);
  }
}

function placeOnTop<Kind extends Definition>(
  winners: Map<string, Winner<Kind>>,
  entry: ManifestEntry<Kind>,
  source_type: SourceType,
): void {
  const below = winners.get(entry.name);
  const shadows = below ? [{ source_type: below.source_type, path: below.entry.path }, ...below.shadows] : [];
  // Cleaned as it is read, since the API takes any description and stored versions never change.
  const description = withoutInvisibles(entry.description);
  const shown = description === entry.description ? entry : { ...entry, description };
  winners.set(entry.name, { entry: shown, source_type, shadows });
}

/** By code unit: a locale's order could change between two pages. */
export function compareNames(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}
