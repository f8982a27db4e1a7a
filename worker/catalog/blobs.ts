// Stores immutable values by hash: in KV for speed, with a copy in D1 for when KV lacks one.
import { and, asc, eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { sha256Hex } from "../../schema/hash.ts";
import { catalogBlobs } from "../../schema/tables/catalog.ts";
import { messageOf } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import { logError } from "../log.ts";

/** Below D1's 2 MB a row. */
const PART_BYTES = 1024 * 1024;
/** Short, although a value never changes, because KV caches a missing key for the same time. */
const EDGE_CACHE_SECONDS = 300;

const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });

const keyOf = (id: string): string => `blob/${id}`;

/**
 * Stores UTF-8 under its hash, which it returns. D1's first part is written last, so that row means that KV and D1
 * both have all of it.
 */
export async function putBlob(env: Env, content: Uint8Array<ArrayBuffer>): Promise<string> {
  const id = await sha256Hex(content);
  const db = drizzle(env.DB);
  const stored = await db
    .select({ id: catalogBlobs.id })
    .from(catalogBlobs)
    .where(and(eq(catalogBlobs.id, id), eq(catalogBlobs.part, 0)))
    .get();
  if (stored) return id;
  await env.CATALOG.put(keyOf(id), content).catch((error: unknown) => {
    // KV takes one write a second for a key, and whoever else wrote this key wrote the same content.
    if (!/\b429\b/.test(messageOf(error))) throw error;
  });
  // One at a time, since D1's client copies what it sends twice.
  for (const [part, bytes] of [...splitIntoParts(content).entries()].reverse()) {
    await db
      .insert(catalogBlobs)
      .values({ id, part, content: decoder.decode(bytes) })
      .onConflictDoNothing();
  }
  return id;
}

export async function getBlob(env: Env, id: string): Promise<Uint8Array> {
  try {
    const value = await env.CATALOG.get(keyOf(id), { type: "arrayBuffer", cacheTtl: EDGE_CACHE_SECONDS });
    if (value) return new Uint8Array(value);
  } catch (error) {
    logError("catalog_kv_failed", error, { id });
  }
  const parts = await drizzle(env.DB)
    .select({ content: catalogBlobs.content })
    .from(catalogBlobs)
    .where(eq(catalogBlobs.id, id))
    .orderBy(asc(catalogBlobs.part));
  if (parts.length === 0) throw new Error(`The catalog's blob ${id} is in neither KV nor D1`);
  return new Blob(parts.map((part) => part.content)).bytes();
}

/** D1 keeps a part as text, so none ends inside a character. */
function splitIntoParts(content: Uint8Array): Uint8Array[] {
  const parts: Uint8Array[] = [];
  for (let start = 0; start < content.length; ) {
    let end = start + PART_BYTES;
    while (isInsideCharacter(content[end])) end -= 1;
    parts.push(content.subarray(start, end));
    start = end;
  }
  return parts;
}

function isInsideCharacter(byte = 0): boolean {
  return byte >> 6 === 0b10;
}
