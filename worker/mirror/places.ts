// Where each text lies in its pack, in 16 lists by the first digit of its hash, so that a deploy writes few values.
import { and, desc, gte, lt, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { catalogTexts } from "../../schema/tables/catalog.ts";
import type { Env } from "../env.ts";
import { readCopy, writeCopy } from "./stored.ts";

type Place = typeof catalogTexts.$inferSelect;

/** Keeps a list under 4 MB. Older texts are found through D1. */
const PLACES_PER_LIST = 25_000;

const nameOf = (digit: string): string => `places/${digit}`;

export async function copyPlaces(env: Env, digit: string): Promise<void> {
  const { id, pack, start, bytes } = catalogTexts;
  // Joined by the database, so that each row is one text in memory, not four values and a line.
  const places = await drizzle(env.DB)
    .select({ line: sql<string>`${id} || ' ' || ${pack} || ' ' || ${start} || ' ' || ${bytes}` })
    .from(catalogTexts)
    // "g" sorts after every hex digit.
    .where(and(gte(id, digit), lt(id, `${digit}g`)))
    .orderBy(desc(sql`rowid`))
    .limit(PLACES_PER_LIST);
  await writeCopy(env, nameOf(digit), ["", ...places.map(({ line }) => line), ""].join("\n"));
}

export async function readPlaces(env: Env, digit: string): Promise<string> {
  return (await readCopy(env, nameOf(digit))) ?? "";
}

/** Searches the list as text: as objects it would take several times the memory. */
export function findPlace(list: string, id: string): Place | undefined {
  const at = list.indexOf(`\n${id} `);
  if (at < 0) return undefined;
  const [, pack = "", start, bytes] = list.slice(at + 1, list.indexOf("\n", at + 1)).split(" ");
  return { id, pack, start: Number(start), bytes: Number(bytes) };
}
