// Makes a deploy's definitions the current version of a layer.
import {
  type Definition,
  definitionKey,
  type Publication,
  type Release,
  selectionOf,
  TOO_MANY_DEFINITIONS,
  textsOf,
} from "../../schema/catalog/catalog.ts";
import { kindFromPath, nameFromPath } from "../../schema/catalog/paths.ts";
import { folderKey } from "../../schema/catalog/skill-files.ts";
import { sha256Hex } from "../../schema/hash.ts";
import { formatBytes, LIMITS } from "../../schema/limits.ts";
import { byteLength } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { putBlob } from "./blobs.ts";
import { describeChanges, differencesOf } from "./changes.ts";
import { encodeManifest, entriesOf, formatFor, MANIFEST_BYTES, type Manifest, type ManifestEntry } from "./manifest.ts";
import { freshPointers, type Pointer, swapPointer } from "./pointers.ts";
import { applyLocks, findReasonsToWithhold } from "./review.ts";
import { seedTakesOver } from "./seed.ts";
import { readTemplates, requireSoundTemplates, type Unstored } from "./stored-templates.ts";
import { findMissingTexts, locateTexts } from "./texts.ts";
import { compareNames, layersOf, shortVersion, versionOf } from "./view.ts";

/** Each try takes up to 24 D1 queries, of the 1,000 that a call may make. */
const MAX_TRIES = 7;

interface Proposal {
  layer: string;
  release: Release;
  entries: ManifestEntry[];
  /** Set in a dry run, whose texts need not be stored. */
  unstored?: Unstored;
}

interface Decision {
  current: Pointer;
  content: Uint8Array<ArrayBuffer>;
  manifest: string;
  publication: Publication;
}

/**
 * Replaces a layer, unless the answer has reasons in `withheld`. Nothing shows until the last step, so a deploy that
 * stops halfway changes nothing.
 */
export async function publish(env: Env, layer: string, release: Release, deployer: string): Promise<Publication> {
  const entries = await placeDefinitions(env, release.definitions);
  await requireSoundTemplates(env, entries);
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { current, content, manifest, publication } = await decide(env, { layer, release, entries });
    if (!publication.changed) return publication;
    await putBlob(env, content);
    const next = { manifest, commit: release.commit, created_by: deployer, seeded: release.seed !== undefined };
    if (await swapPointer(env, current, next)) return publication;
  }
  throw new HttpProblem(409, "layer_busy", `Other deploys keep changing the layer ${layer}: deploy again`);
}

/** What `publish` would answer, but with the version that readers have now. It stores nothing. */
export async function rehearse(env: Env, layer: string, release: Release, templates: string[]): Promise<Publication> {
  const unstored = new Map<string, string>();
  for (const text of templates) unstored.set(await sha256Hex(text), text);
  const entries = await placeDefinitions(env, release.definitions, unstored);
  await requireSoundTemplates(env, entries, unstored);
  return (await decide(env, { layer, release, entries, unstored })).publication;
}

async function decide(env: Env, { layer, release, entries: given, unstored }: Proposal): Promise<Decision> {
  const isDryRun = unstored !== undefined;
  const pointers = await freshPointers(env, layersOf(selectionOf(layer)));
  const current = pointers.find((pointer) => pointer.layer === layer) as Pointer;
  const takesOver = await seedTakesOver(env, current, release);
  const admitted = await applyLocks(env, layer, pointers, given);
  const previous = await entriesOf(env, current.manifest);
  const kept = lastGoodEntries(previous, release);
  const { entries, content } = serialize([...admitted.entries, ...kept], release.refused);
  const manifest = await sha256Hex(content);
  const differences = manifest === current.manifest ? [] : differencesOf(previous, entries);
  const withheld = await findReasonsToWithhold(env, {
    layer,
    release,
    admitted,
    manifest,
    entries,
    differences,
    sizeBefore: previous.length,
    templates: () => readTemplates(env, entries, unstored),
  });
  const changed = withheld.length === 0 && (manifest !== current.manifest || takesOver);
  const served = changed && !isDryRun ? manifest : current.manifest;
  const publication: Publication = {
    version: await versionOf(
      pointers.map((pointer) => (pointer === current ? { ...current, manifest: served } : pointer)),
    ),
    layer_version: shortVersion(served ?? ""),
    changed,
    kept: kept.map(({ path, name }) => ({ path, name })),
    changes: await describeChanges(env, layer, pointers, differences, isDryRun),
    refused: admitted.refused,
    warnings: admitted.warnings,
    withheld,
  };
  return { current, content, manifest, publication };
}

async function placeDefinitions(
  env: Env,
  definitions: readonly Definition[],
  unstored?: Unstored,
): Promise<ManifestEntry[]> {
  // A manifest says where bodies and skills' lists lie. Of a header it is enough to know that it is stored.
  const placed = definitions.flatMap((each) => (each.kind === "skill" ? textsOf(each) : [each.body]));
  const stored = await locateTexts(env, placed);
  const missing = new Set(unstored ? [] : await findMissingTexts(env, definitions.flatMap(textsOf)));
  const seen = new Set<string>();
  return definitions.map((definition) => {
    const { kind, name, body } = definition;
    if (seen.has(definitionKey(definition))) {
      throw new HttpProblem(422, "repeated_name", `The ${kind} "${name}" is defined twice`);
    }
    seen.add(definitionKey(definition));
    const ref = stored.get(body);
    // A dry run reads no new text but a template's.
    if (unstored && !ref && (kind !== "template" || unstored.has(body))) {
      return { ...definition, at: { pack: "", start: 0, bytes: byteLength(unstored.get(body) ?? "") } };
    }
    if (!ref || textsOf(definition).some((id) => missing.has(id))) {
      throw new HttpProblem(422, "missing_text", `A text of the ${kind} "${name}" has not been uploaded`);
    }
    const list = definition.kind === "skill" && definition.folder && stored.get(folderKey(definition.folder.id));
    return {
      ...definition,
      at: { pack: ref.pack, start: ref.start, bytes: ref.bytes },
      ...(list && { folder_at: { pack: list.pack, start: list.start, bytes: list.bytes } }),
    };
  });
}

/**
 * What refused files last defined, found by path or, for a file that also moved, by name. One found by path outranks
 * a new definition of its name: a fault must not hand the name to a namesake that has more tools.
 */
function lastGoodEntries(previous: readonly ManifestEntry[], { refused, definitions }: Release): ManifestEntry[] {
  const paths = new Set(refused.map(({ path }) => path));
  // A broken agent must not keep alive a deleted template of its name, which would go on firing, nor the reverse.
  const nameOf = ({ path, name }: Release["refused"][number]): string => `${/\.md$/i.test(path)}:${name}`;
  const names = new Set(refused.filter(({ name }) => name !== null).map(nameOf));
  const defined = new Set(definitions.map(definitionKey));
  return previous.filter(
    (entry) => paths.has(entry.path) || (names.has(nameOf(entry)) && !defined.has(definitionKey(entry))),
  );
}

/** Of two entries with one name, the later stays. */
function serialize(
  candidates: readonly ManifestEntry[],
  refusedFiles: Release["refused"],
): { entries: ManifestEntry[]; content: Uint8Array<ArrayBuffer> } {
  const byKey = new Map(candidates.map((entry) => [definitionKey(entry), entry]));
  if (byKey.size > LIMITS.layerDefinitions) throw new HttpProblem(422, "too_many_definitions", TOO_MANY_DEFINITIONS);
  const entries = [...byKey].sort(([a], [b]) => compareNames(a, b)).map(([, entry]) => entry);
  const refused = refusedFiles
    .filter(({ path }) => kindFromPath(path) === "agent")
    .map(({ path, name }) => ({ name: name ?? nameFromPath(path), path }))
    .filter(({ name }) => !byKey.has(definitionKey({ kind: "agent", name })));
  const manifest: Manifest = { format: formatFor(entries), entries, refused: refused.length > 0 ? refused : undefined };
  const content = encodeManifest(manifest);
  if (!content) {
    throw new HttpProblem(413, "too_large", `A layer's metadata is limited to ${formatBytes(MANIFEST_BYTES)}`);
  }
  return { entries, content };
}
