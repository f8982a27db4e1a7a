import type { Definition } from "../../schema/catalog/catalog.ts";
import { refuseNewerFormat } from "../../schema/stored-format.ts";
import { byteLength } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import { getBlob } from "./blobs.ts";
import { ImmutableCache } from "./cache.ts";
import type { TextRef } from "./texts.ts";

/** Also stands for the encoding of search terms, and for the JSON of the templates that a manifest names. */
export const MANIFEST_FORMAT = 2;
export const MANIFEST_BYTES = 18 * 1024 * 1024;

/** A definition, and where in which pack its body lies. */
export type ManifestEntry<Kind extends Definition = Definition> = Kind & {
  at: Omit<TextRef, "id">;
  /** Where the list of a skill's files lies. */
  folder_at?: Omit<TextRef, "id">;
};

/** One version of one layer: all its metadata, sorted by kind and name. Its hash names the version. */
export interface Manifest {
  format: 1 | typeof MANIFEST_FORMAT;
  entries: ManifestEntry[];
  /** Left out when there are none. */
  refused?: RefusedAgent[];
}

/** An agent whose file was refused and has no last good definition. No other agent may stand in for it. */
export interface RefusedAgent {
  name: string;
  path: string;
}

const manifests = new ImmutableCache<{ manifest: Manifest; bytes: number }>(({ bytes }) => bytes);

/** The keys of an entry that a Worker which knows only format 1 would ignore, to its readers' harm. */
const FORMAT_2_KEYS = ["folder", "disable_model_invocation", "locked"];

/** The oldest that will do, so that a layer which uses nothing newer keeps its version. */
export function formatFor(entries: readonly ManifestEntry[]): Manifest["format"] {
  const isNewer = (entry: ManifestEntry): boolean => FORMAT_2_KEYS.some((key) => Reflect.get(entry, key));
  return entries.some(isNewer) ? MANIFEST_FORMAT : 1;
}

/** The bytes of `JSON.stringify(manifest)`, or `null` past the limit. To build that text whole takes three times as much memory. */
export function encodeManifest(manifest: Manifest): Uint8Array<ArrayBuffer> | null {
  let size = 0;
  for (const piece of piecesOf(manifest)) size += byteLength(piece);
  if (size > MANIFEST_BYTES) return null;
  const encoder = new TextEncoder();
  const content = new Uint8Array(size);
  let written = 0;
  for (const piece of piecesOf(manifest)) written += encoder.encodeInto(piece, content.subarray(written)).written;
  return content;
}

function* piecesOf({ format, entries, refused }: Manifest): Generator<string> {
  yield `{"format":${format},"entries":[`;
  for (const [position, entry] of entries.entries()) yield (position > 0 ? "," : "") + JSON.stringify(entry);
  yield refused ? `],"refused":${JSON.stringify(refused)}}` : "]}";
}

export function bodyOf(entry: ManifestEntry): TextRef {
  return { id: entry.body, ...entry.at };
}

export async function readManifest(env: Env, id: string): Promise<Manifest> {
  const { manifest } = await manifests.get(id, async () => {
    const content = await getBlob(env, id);
    // It was validated when it was written, and has not changed since.
    const manifest: Manifest = JSON.parse(new TextDecoder().decode(content));
    refuseNewerFormat(`The catalog version ${id}`, manifest.format, MANIFEST_FORMAT);
    return { manifest, bytes: content.byteLength };
  });
  return manifest;
}

/** None for a layer that was never deployed. */
export async function entriesOf(env: Env, id: string | null): Promise<ManifestEntry[]> {
  return id === null ? [] : (await readManifest(env, id)).entries;
}
