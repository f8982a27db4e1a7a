import { z } from "zod";
import type { Env } from "../../env.ts";
import { MemoryCache } from "../../memory.ts";
import { GithubClient } from "./client.ts";

/** About what a listed or cached file costs in memory beside its text. */
const ENTRY_SIZE = 100;

const treeSchema = z.object({
  truncated: z.boolean(),
  tree: z.array(z.object({ path: z.string(), type: z.string(), size: z.int().default(0) })),
});
const blobSchema = z.object({ text: z.string().nullish(), isTruncated: z.boolean().optional() }).nullable();
const blobsSchema = z.object({ repository: z.record(z.string(), blobSchema) });

export interface Listing {
  files: { path: string; size: number }[];
  /** GitHub lists at most 100,000 entries. */
  truncated: boolean;
}

export type Content = { text: string } | { text: null; why: "missing" | "binary" | "large" };

// A commit never changes, and the attempts of one swarm mostly read the same one.
const listings = new MemoryCache<Listing>(({ files }) =>
  files.reduce((sum, { path }) => sum + path.length + ENTRY_SIZE, 0),
);
const contents = new MemoryCache<Content>(({ text }) => 2 * (text?.length ?? 0));

/** One commit of a repository, read through GitHub's API. Only `ForgeError` is thrown. */
export class Snapshot {
  readonly #github: GithubClient;

  constructor(
    env: Env,
    private readonly repository: string,
    private readonly commit: string,
  ) {
    this.#github = new GithubClient(env, { repository, installation: null });
  }

  async list(): Promise<Listing> {
    const known = listings.get(this.#key(""));
    if (known) return known;
    const route = "GET /repos/{owner}/{repo}/git/trees/{tree_sha}";
    const { tree, truncated } = await this.#github.call(route, { tree_sha: this.commit, recursive: 1 }, treeSchema);
    const listing = { files: tree.filter(({ type }) => type === "blob"), truncated };
    listings.set(this.#key(""), listing);
    return listing;
  }

  /** In one request, which only the GraphQL API can do. */
  async read(paths: readonly string[]): Promise<Map<string, Content>> {
    const found = new Map<string, Content>();
    for (const path of paths) {
      const known = contents.get(this.#key(path));
      if (known) found.set(path, known);
    }
    const wanted = paths.filter((path) => !found.has(path));
    const blobs = wanted.length > 0 ? await this.#fetch(wanted) : {};
    for (const [index, path] of wanted.entries()) {
      const content = toContent(blobs[`f${index}`] ?? null);
      contents.set(this.#key(path), content);
      found.set(path, content);
    }
    return found;
  }

  #key(path: string): string {
    return `${this.repository} ${this.commit}:${path}`;
  }

  async #fetch(paths: readonly string[]): Promise<Record<string, z.infer<typeof blobSchema>>> {
    const declared = paths.map((_, index) => `$f${index}: String!`).join(", ");
    const fields = paths.map(
      (_, index) => `f${index}: object(expression: $f${index}) { ... on Blob { text isTruncated } }`,
    );
    const query = `query($owner: String!, $repo: String!, ${declared}) {
      repository(owner: $owner, name: $repo) { ${fields.join(" ")} } }`;
    const expressions = Object.fromEntries(paths.map((path, index) => [`f${index}`, `${this.commit}:${path}`]));
    return (await this.#github.query(query, expressions, blobsSchema)).repository;
  }
}

function toContent(blob: z.infer<typeof blobSchema>): Content {
  if (blob?.text === undefined) return { text: null, why: "missing" };
  if (blob.isTruncated) return { text: null, why: "large" };
  return blob.text === null ? { text: null, why: "binary" } : { text: blob.text };
}
