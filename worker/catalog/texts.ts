import { sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { sha256Hex } from "../../schema/hash.ts";
import { refuseNewerFormat } from "../../schema/stored-format.ts";
import { catalogTexts } from "../../schema/tables/catalog.ts";
import { byteLength, utf8 } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import { findPlace, readPlaces } from "../mirror/places.ts";
import { getBlob, putBlob } from "./blobs.ts";
import { ImmutableCache } from "./cache.ts";

/** A text's hash and its place in a pack: enough to read it from KV alone. Swarms store these. */
export type TextRef = typeof catalogTexts.$inferSelect;

/** Texts laid end to end, so that a deploy writes a few KV values and not one for each file. */
export interface Pack {
  content: string;
  refs: TextRef[];
}

const PACK_FORMAT = 1;
const PACK_HEADER = `swarmdex pack ${PACK_FORMAT}\n`;
const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });
const packs = new ImmutableCache<Uint8Array>((pack) => pack.byteLength);
const texts = new ImmutableCache<string>((text) => 2 * text.length);
const placeLists = new ImmutableCache<string>((list) => list.length);

export async function makePack(members: readonly string[]): Promise<Pack> {
  const content = PACK_HEADER + members.join("");
  const pack = await sha256Hex(content);
  const refs: TextRef[] = [];
  let start = PACK_HEADER.length;
  for (const text of members) {
    const bytes = byteLength(text);
    refs.push({ id: await sha256Hex(text), pack, start, bytes });
    start += bytes;
  }
  return { content, refs };
}

export async function storePack(env: Env, { content, refs }: Pack): Promise<void> {
  await putBlob(env, utf8(content));
  await drizzle(env.DB).run(sql`
    INSERT OR IGNORE INTO ${catalogTexts} (id, pack, start, bytes)
    SELECT value ->> 'id', value ->> 'pack', value ->> 'start', value ->> 'bytes' FROM json_each(${JSON.stringify(refs)})`);
}

/** Those of `ids` that are stored. The 20,000 of a full layer fit one bound value. */
export async function locateTexts(env: Env, ids: readonly string[]): Promise<Map<string, TextRef>> {
  const refs = await drizzle(env.DB)
    .select()
    .from(catalogTexts)
    .where(sql`${catalogTexts.id} IN (SELECT value FROM json_each(${JSON.stringify(ids)}))`);
  return new Map(refs.map((ref) => [ref.id, ref]));
}

/** Those of `ids` that are not stored, in order. It reads no places, which for a full layer take many megabytes. */
export async function findMissingTexts(env: Env, ids: readonly string[]): Promise<string[]> {
  const rows = await drizzle(env.DB).values<[string]>(sql`
    SELECT wanted.value FROM json_each(${JSON.stringify(ids)}) AS wanted
    WHERE NOT EXISTS (SELECT 1 FROM ${catalogTexts} WHERE ${catalogTexts.id} = wanted.value) ORDER BY wanted.key`);
  return rows.flat();
}

/** From KV, or from D1 for a text that KV's lists do not have yet. */
export async function locateText(env: Env, id: string): Promise<TextRef | undefined> {
  const digit = id.charAt(0);
  const inList = async (): Promise<TextRef | undefined> =>
    findPlace(await placeLists.get(digit, () => readPlaces(env, digit)), id);
  const known = await inList();
  if (known) return known;
  // A list only grows, so the one in memory is good until it lacks a text.
  placeLists.forget(digit);
  return (await inList()) ?? (await locateTexts(env, [id])).get(id);
}

/** As `locateTexts`, for a few texts on a path that must not depend on D1. */
export async function locateEach(env: Env, ids: readonly string[]): Promise<Map<string, TextRef>> {
  const refs = new Map<string, TextRef>();
  for (const id of ids) {
    const ref = await locateText(env, id);
    if (ref) refs.set(id, ref);
  }
  return refs;
}

async function readPack(env: Env, id: string): Promise<Uint8Array> {
  const content = await getBlob(env, id);
  const format = /^swarmdex pack (\d+)/.exec(decoder.decode(content.subarray(0, 32)))?.[1];
  refuseNewerFormat(`The catalog's pack ${id}`, Number(format), PACK_FORMAT);
  return content;
}

export function readPackedText(env: Env, { id, pack, start, bytes }: TextRef): Promise<string> {
  return texts.get(id, async () => {
    const content = await packs.get(pack, () => readPack(env, pack));
    return decoder.decode(content.subarray(start, start + bytes));
  });
}
