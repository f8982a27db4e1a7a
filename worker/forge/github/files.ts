// Commits, trees and files on GitHub.
import { z } from "zod";
import { commitSchema } from "../../../schema/git.ts";
import { nullIfRefused } from "../error.ts";
import type { Files, FileText } from "../forge.ts";
import { isBlobWithId } from "../git-objects.ts";
import type { GithubClient } from "./client.ts";

const NO_SUCH_OBJECT = [404, 422];

const treeSchema = z.object({
  /** GitHub lists at most 100,000 entries. */
  truncated: z.boolean(),
  tree: z.array(
    z.object({ path: z.string(), type: z.string(), sha: z.string(), mode: z.string(), size: z.int().default(0) }),
  ),
});
const bytesSchema = z
  .object({ encoding: z.literal("base64"), content: z.string() })
  .transform(({ content }) => Uint8Array.fromBase64(content));
const textSchema = z.object({ text: z.string().nullish(), isTruncated: z.boolean().optional() }).nullable();
const textsSchema = z.object({ repository: z.record(z.string(), textSchema) });

function toFileText(blob: z.infer<typeof textSchema> | undefined): FileText {
  if (blob?.text === undefined) return { text: null, why: "missing" };
  if (blob.isTruncated) return { text: null, why: "large" };
  return blob.text === null ? { text: null, why: "binary" } : { text: blob.text };
}

export function fileCalls(github: GithubClient): Files {
  async function commitOf(name: string): Promise<string | null> {
    // GitHub documents `heads/NAME` and `tags/NAME`.
    const ref = name.replace(/^refs\/(?=heads\/|tags\/)/, "");
    const route = "GET /repos/{owner}/{repo}/commits/{ref}";
    const call = github.call(route, { ref, per_page: 1 }, z.object({ sha: commitSchema }));
    return (await nullIfRefused(call, NO_SUCH_OBJECT))?.sha ?? null;
  }

  function readTree(tree_sha: string, query: { recursive?: 1 } = {}): Promise<z.infer<typeof treeSchema> | null> {
    const route = "GET /repos/{owner}/{repo}/git/trees/{tree_sha}";
    return nullIfRefused(github.call(route, { tree_sha, ...query }, treeSchema), NO_SUCH_OBJECT);
  }

  /** Only the GraphQL API gives many files at once. */
  async function readTexts(commit: string, paths: readonly string[]): Promise<FileText[]> {
    if (paths.length === 0) return [];
    const declared = paths.map((_, index) => `$f${index}: String!`).join(", ");
    const fields = paths.map(
      (_, index) => `f${index}: object(expression: $f${index}) { ... on Blob { text isTruncated } }`,
    );
    const query = `query($owner: String!, $repo: String!, ${declared}) {
      repository(owner: $owner, name: $repo) { ${fields.join(" ")} } }`;
    const expressions = Object.fromEntries(paths.map((path, index) => [`f${index}`, `${commit}:${path}`]));
    const { repository } = await github.query(query, expressions, textsSchema);
    return paths.map((_, index) => toFileText(repository[`f${index}`]));
  }

  return {
    commitOf,
    readTexts,
    headOf: (branch) => commitOf(`refs/heads/${branch}`),

    async listTree(commit, folder) {
      // GitHub documents only an id or a ref as a tree's name, so each part of the folder takes a request.
      let id = commit;
      for (const name of folder.split("/").filter(Boolean)) {
        const parent = await readTree(id);
        const child = parent?.tree.find(({ path, type }) => path === name && type === "tree");
        if (!child) return parent?.truncated ? { entries: [], truncated: true } : null;
        id = child.sha;
      }
      const answer = await readTree(id, { recursive: 1 });
      if (!answer) return null;
      const entries = answer.tree
        .filter(({ type }) => type !== "tree")
        .map(({ path, sha, mode, size }) => ({ path: folder ? `${folder}/${path}` : path, id: sha, mode, size }));
      return { entries, truncated: answer.truncated };
    },

    async readBlobs(commit, files) {
      const paths = files.map(({ path }) => path);
      const texts = await readTexts(commit, paths);
      const blobs = new Map<string, Uint8Array>();
      for (const [index, { id }] of files.entries()) {
        const bytes = new TextEncoder().encode(texts[index]?.text ?? "");
        // GraphQL gives only text, and converts other encodings. The id shows whether these are the file's bytes.
        if (await isBlobWithId(bytes, id)) blobs.set(id, bytes);
      }
      return blobs;
    },

    readBlob: (file_sha) => github.call("GET /repos/{owner}/{repo}/git/blobs/{file_sha}", { file_sha }, bytesSchema),
  };
}
