// Reads a repository's commits, trees and files through Gitea's API.
import { z } from "zod";
import { commitSchema } from "../../../schema/git.ts";
import { ForgeError, nullIfRefused } from "../error.ts";
import type { FileText, Tree, TreeEntry } from "../forge.ts";
import type { GiteaClient } from "./client.ts";

/** The most that Gitea lists by default, and with 20 pages 20,000 entries. */
const TREE_PAGE = 1000;
const MAX_TREE_PAGES = 20;
/** As on GitHub. */
const TEXT_BYTES = 512_000;
/** The last two are for an empty repository, and a name that no ref can have. */
const NO_SUCH_COMMIT = [404, 409, 422];
const NO_SUCH_TREE = 400;

const treeSchema = z.object({
  total_count: z.int(),
  tree: z
    .array(z.object({ path: z.string(), mode: z.string(), type: z.string(), size: z.int(), sha: z.string() }))
    .nullable(),
});
/** `content` is `null` for a file over the server's limit, and for all that is not a plain file. */
const contentSchema = z.object({
  sha: z.string(),
  type: z.string(),
  size: z.int(),
  content: z.string().nullable(),
  target: z.string().nullish(),
});
type Content = z.infer<typeof contentSchema> | null;

export async function commitOf(gitea: GiteaClient, ref: string): Promise<string | null> {
  const path = `${gitea.repo}/git/commits/${encodeURIComponent(ref)}`;
  const query = { stat: false, files: false, verification: false };
  return (
    (await nullIfRefused(gitea.json({ path, query }, z.object({ sha: commitSchema })), NO_SUCH_COMMIT))?.sha ?? null
  );
}

export async function listTree(gitea: GiteaClient, commit: string, folder: string): Promise<Tree | null> {
  const path = `${gitea.repo}/git/trees/${encodeURIComponent(`${commit}:${folder}`)}`;
  const prefix = folder ? `${folder}/` : "";
  const entries: TreeEntry[] = [];
  let seen = 0;
  for (let page = 1; page <= MAX_TREE_PAGES; page++) {
    const query = { recursive: true, per_page: TREE_PAGE, page };
    const answer = await nullIfRefused(gitea.json({ path, query }, treeSchema), [NO_SUCH_TREE]);
    if (!answer) return null;
    for (const { path, sha, mode, size, type } of answer.tree ?? []) {
      seen += 1;
      if (type !== "tree") entries.push({ path: prefix + path, id: sha, mode, size });
    }
    // Gitea's own `truncated` is true of a last page that is full, too.
    if (seen >= answer.total_count) return { entries, truncated: false };
  }
  return { entries, truncated: true };
}

/** In the order of `files`. Gitea ends the answer early at its limits of number and size. */
function readContents(gitea: GiteaClient, ref: string, files: readonly string[]): Promise<Content[]> {
  const call = { method: "POST", path: `${gitea.repo}/file-contents`, query: { ref }, body: { files } } as const;
  return gitea.json(call, z.array(contentSchema.nullable()));
}

export async function readBlobs(
  gitea: GiteaClient,
  commit: string,
  files: readonly TreeEntry[],
): Promise<Map<string, Uint8Array>> {
  const blobs = new Map<string, Uint8Array>();
  if (files.length === 0) return blobs;
  for (const file of await readContents(
    gitea,
    commit,
    files.map(({ path }) => path),
  )) {
    if (typeof file?.content === "string") blobs.set(file.sha, Uint8Array.fromBase64(file.content));
  }
  return blobs;
}

export async function readBlob(gitea: GiteaClient, id: string): Promise<Uint8Array> {
  const path = `${gitea.repo}/git/blobs/${encodeURIComponent(id)}`;
  const { content } = await gitea.json({ path }, z.object({ content: z.string().nullable() }));
  if (content === null) throw new ForgeError(`The blob ${id} is too large for Gitea to give`);
  return Uint8Array.fromBase64(content);
}

function toText(file: Content): FileText {
  if (file?.type === "symlink") return { text: file.target ?? "" };
  if (file?.type !== "file") return { text: null, why: "missing" };
  if (file.content === null || file.size > TEXT_BYTES) return { text: null, why: "large" };
  const bytes = Uint8Array.fromBase64(file.content);
  return bytes.includes(0)
    ? { text: null, why: "binary" }
    : { text: new TextDecoder("utf-8", { fatal: false, ignoreBOM: true }).decode(bytes) };
}

export async function readTexts(gitea: GiteaClient, commit: string, paths: readonly string[]): Promise<FileText[]> {
  const texts: FileText[] = [];
  // One round, unless the server's limits are lower than Gitea's defaults.
  while (texts.length < paths.length) {
    const files = await readContents(gitea, commit, paths.slice(texts.length));
    if (files.length === 0) texts.push({ text: null, why: "large" });
    texts.push(...files.map(toText));
  }
  return texts;
}
