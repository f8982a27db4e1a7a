import type { ListedAgent, Selection } from "../../schema/catalog/catalog.ts";
import { type Detail, renderIndex } from "../../schema/catalog/summary.ts";
import { sha256Hex } from "../../schema/hash.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { readModels } from "../settings.ts";
import { ImmutableCache } from "./cache.ts";
import { readSkills, readText } from "./contents.ts";
import { inKeepingOrder } from "./keeping-order.ts";
import { describeAgent, withWholeDescription } from "./listing.ts";
import { bodyOf } from "./manifest.ts";
import { pointersAt } from "./past.ts";
import { type Pointer, recentPointers } from "./pointers.ts";
import { NO_RANKING, readRanking } from "./ranking.ts";
import { search } from "./search.ts";
import { type CatalogView, layersOf, skillsOf, sourceTypeOf, versionOf, viewOf } from "./view.ts";

interface IndexOptions {
  q?: string;
  /** In tokens. */
  budget?: number;
  detail?: Detail;
}

interface WholeAgent {
  agent: ListedAgent;
  prompt: string;
  skills: { name: string; text: string }[];
}

export interface Reader extends Partial<Selection> {
  /** Sees no user's layer, not even the default one. */
  anonymous?: boolean;
  /** The `version` that a list gave. By default, the current one. */
  version?: string;
}

interface RenderedIndex {
  /** An answer would encode a string and copy an array, but sends a Blob as it is. */
  body: Blob;
  etag: string;
  version: string;
}

const indexes = new ImmutableCache<RenderedIndex>(({ body }) => body.size);

/** Layers that the reader may not see are empty. */
export async function pointersFor(env: Env, reader: Reader): Promise<readonly Pointer[]> {
  const { user = null, project = null, anonymous, version } = reader;
  const visible = (pointer: Pointer): Pointer =>
    anonymous && sourceTypeOf(pointer.layer) === "user" ? { ...pointer, sequence: 0, manifest: null } : pointer;
  const current = (await recentPointers(env, layersOf({ user, project }))).map(visible);
  if (version === undefined || version === (await versionOf(current))) return current;
  return pointersAt(env, current, { version, anonymous, visible });
}

export async function recentView(env: Env, reader: Reader): Promise<CatalogView> {
  return viewOf(env, await pointersFor(env, reader));
}

export function named<Value>(values: ReadonlyMap<string, Value>, kind: "agent" | "skill", name: string): Value {
  const value = values.get(name);
  if (value) return value;
  throw unknownName(values, kind, name);
}

export function unknownName(values: ReadonlyMap<string, unknown>, kind: "agent" | "skill", name: string): HttpProblem {
  const respelt = [...values.keys()].find((known) => known.toLowerCase() === name.toLowerCase());
  const hint = respelt ? `. Did you mean "${respelt}"?` : "";
  return new HttpProblem(404, `unknown_${kind}`, `There is no ${kind} named "${name}"${hint}`);
}

export async function readTaggedIndex(env: Env, reader: Reader, options: IndexOptions = {}): Promise<RenderedIndex> {
  const { q, budget, detail = "short" } = options;
  const pointers = await pointersFor(env, reader);
  const isRanked = budget !== undefined && !q?.trim();
  const ranking = isRanked ? await readRanking(env) : NO_RANKING;
  // `q` comes last, since it may hold anything.
  const key = `${pointers.map(({ manifest }) => manifest)} ${budget} ${detail} ${ranking.id} ${q ?? ""}`;
  return indexes.get(key, async () => {
    const { version, agents } = await viewOf(env, pointers);
    const found = isRanked ? inKeepingOrder(agents.values(), ranking) : search(agents, q);
    const entries = found.map(({ entry }) => entry);
    const text = renderIndex(entries, { total: agents.size, detail, budget, byName: isRanked });
    return { body: new Blob([text]), etag: `"${await sha256Hex(text)}"`, version };
  });
}

export async function readIndex(env: Env, reader: Reader, options: IndexOptions = {}): Promise<string> {
  return (await readTaggedIndex(env, reader, options)).body.text();
}

/** All from one version. Its `source` is the prompt's hash. */
export async function readAgent(env: Env, reader: Reader, name: string): Promise<WholeAgent> {
  const view = await recentView(env, reader);
  const winner = await withWholeDescription(env, named(view.agents, "agent", name));
  const skills = await readSkills(env, skillsOf(view, winner.entry));
  const agent = describeAgent(winner, undefined, readModels(env));
  return { agent, prompt: await readText(env, bodyOf(winner.entry)), skills };
}
