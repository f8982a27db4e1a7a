// Gives an agent at the edge the repository's own instructions, read through its forge's API.
import {
  CLAUDE_GUIDES,
  CODEX_GUIDES,
  findGuides,
  type Guides,
  gatherGuides,
  unbannedPaths,
} from "../../schema/runner/guides.ts";
import type { Snapshot } from "../forge/snapshot.ts";

/** The edge is neither program, so it reads the files of both. */
const NAMES = { ...CLAUDE_GUIDES, files: [...CLAUDE_GUIDES.files, ...CODEX_GUIDES.files] };
const FILES_READ_AHEAD = 50;

export async function readGuides(snapshot: Snapshot, bans: readonly string[]): Promise<Guides> {
  const { files, truncated } = await snapshot.list();
  const paths = new Set(files.map(({ path }) => path));
  if (truncated) {
    for (const [path, { text }] of await snapshot.read(NAMES.files)) if (text !== null) paths.add(path);
  }
  const isUnbanned = unbannedPaths(bans);
  // A repository may have a folder named `~`.
  const mayRead = (path: string): boolean => isUnbanned(`./${path}`);
  const found = findGuides(paths, NAMES);
  // One request fills the snapshot's cache for most of the reads below.
  const readable = found.map(({ path }) => path).filter(mayRead);
  await snapshot.read(readable.slice(0, FILES_READ_AHEAD));
  return gatherGuides(found, {
    locate: async (path) => (paths.has(path) ? path : null),
    read: async (path) => (await snapshot.read([path])).get(path)?.text ?? null,
    mayRead,
  });
}
