// The versions that a layer has had, for reads of the catalog as it was.
import { desc, eq, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { catalogVersions } from "../../schema/tables/catalog.ts";
import type { Env } from "../env.ts";
import { readCopy, writeCopy } from "./stored.ts";

/** How many of a layer's versions `?version=` reaches back. */
const HISTORY_VERSIONS = 5000;

export interface PastVersion {
  /** Its place among the versions of all layers. Clocks could not tell which of two deploys came first. */
  position: number;
  sequence: number;
  manifest: string;
  created_at: number;
}

const nameOf = (layer: string): string => `history/${layer}`;

function queryHistory(env: Env, layer: string): Promise<PastVersion[]> {
  const { sequence, manifest, created_at } = catalogVersions;
  return drizzle(env.DB)
    .select({ position: sql<number>`rowid`, sequence, manifest, created_at })
    .from(catalogVersions)
    .where(eq(catalogVersions.layer, layer))
    .orderBy(desc(sequence))
    .limit(HISTORY_VERSIONS);
}

export async function copyHistory(env: Env, layer: string): Promise<void> {
  await writeCopy(env, nameOf(layer), JSON.stringify(await queryHistory(env, layer)));
}

/** From the given version back. From D1 if KV has not come that far. */
export async function readHistory(
  env: Env,
  layer: string,
  head: Pick<PastVersion, "sequence" | "manifest">,
): Promise<PastVersion[]> {
  const copy: PastVersion[] = JSON.parse((await readCopy(env, nameOf(layer))) ?? "[]");
  const hasHead = copy.some(({ sequence, manifest }) => sequence === head.sequence && manifest === head.manifest);
  const history = hasHead ? copy : await queryHistory(env, layer);
  return history.filter(({ sequence }) => sequence <= head.sequence);
}
