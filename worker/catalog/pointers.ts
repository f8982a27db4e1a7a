// Reads and moves the pointer, in D1, to the current version of each layer.
import { like, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { catalogVersions } from "../../schema/tables/catalog.ts";
import { GroupedReads } from "../durable/grouped-reads.ts";
import type { Env } from "../env.ts";
import { logEvent } from "../event-log.ts";
import { changeHeads, currentHeads } from "../mirror/current.ts";
import type { Heads } from "../mirror/heads.ts";

/** A layer's current version. One that was never deployed has sequence 0 and no manifest. */
export interface Pointer {
  layer: string;
  sequence: number;
  manifest: string | null;
}

const reads = new GroupedReads<Pointer[]>();

export async function freshPointers(env: Env, layers: readonly string[]): Promise<Pointer[]> {
  return [...(await reads.read(layers.join(), () => readPointers(env, layers)))];
}

async function readPointers(env: Env, layers: readonly string[]): Promise<Pointer[]> {
  const rows = await drizzle(env.DB).all<Pointer>(sql`
    SELECT current.layer, current.sequence, current.manifest
    FROM json_each(${JSON.stringify(layers)}) AS wanted CROSS JOIN ${catalogVersions} AS current
    WHERE current.layer = wanted.value
      AND current.sequence = (SELECT max(sequence) FROM ${catalogVersions} WHERE layer = wanted.value)`);
  return layers.map((layer) => rows.find((row) => row.layer === layer) ?? { layer, sequence: 0, manifest: null });
}

/** The projects whose layer has ever been deployed. */
export async function deployedProjects(env: Env): Promise<string[]> {
  const { layer } = catalogVersions;
  const rows = await drizzle(env.DB).selectDistinct({ layer }).from(catalogVersions).where(like(layer, "project:%"));
  return rows.map((row) => row.layer.slice("project:".length));
}

/** From KV's copy, which can be a minute behind a deploy made elsewhere. */
export async function recentPointers(env: Env, layers: readonly string[]): Promise<Pointer[]> {
  return pointersIn(await currentHeads(env), layers);
}

export function pointersIn(heads: Heads, layers: readonly string[]): Pointer[] {
  return layers.map((layer) => ({ layer, sequence: 0, manifest: null, ...heads.layers[layer] }));
}

/** Makes `manifest` current, unless another deploy has moved the layer on from `from`. */
export async function swapPointer(
  env: Env,
  from: Pointer,
  to: {
    manifest: string;
    commit: string | null;
    created_by: string;
    restores?: number;
    created_at?: number;
    seeded?: boolean;
  },
): Promise<boolean> {
  const next = { layer: from.layer, sequence: from.sequence + 1, manifest: to.manifest };
  const insert = drizzle(env.DB)
    .insert(catalogVersions)
    .values({ created_at: Date.now(), ...to, ...next })
    .onConflictDoNothing();
  const { meta } = await changeHeads(env, () => insert);
  if (meta.changes === 0) return false;
  logEvent(env, to.restores === undefined ? "catalog_deployed" : "catalog_rolled_back", next);
  return true;
}
