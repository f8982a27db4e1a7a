// Reads one commit's files as text through a forge's API, and keeps them in memory.
import { FORGE_TITLES } from "../../schema/forges.ts";
import type { Env } from "../env.ts";
import { MemoryCache } from "../memory.ts";
import { ForgeError } from "./error.ts";
import type { FileText, ForgeRepository } from "./forge.ts";
import { GIT_MODES } from "./git-objects.ts";
import { forgeNamed, type HostedRepository } from "./registry.ts";

/** About what a listed or cached file costs in memory beside its text. */
const ENTRY_SIZE = 100;

export interface Listing {
  files: { path: string; size: number }[];
  /** The forge listed only some. */
  truncated: boolean;
}

// A commit never changes, and the attempts of one swarm mostly read the same one.
const listings = new MemoryCache<Listing>(({ files }) =>
  files.reduce((sum, { path }) => sum + path.length + ENTRY_SIZE, 0),
);
const contents = new MemoryCache<FileText>(({ text }) => 2 * (text?.length ?? 0));

/** Only `ForgeError` is thrown. */
export class Snapshot {
  readonly #api: ForgeRepository;

  constructor(
    env: Env,
    private readonly hosted: HostedRepository,
    private readonly commit: string,
  ) {
    this.#api = forgeNamed(hosted.forge).open(env, { repository: hosted.repository, installation: null });
  }

  async list(): Promise<Listing> {
    const known = listings.get(this.#key(""));
    if (known) return known;
    const { forge, repository } = this.hosted;
    const tree = await this.#api.listTree(this.commit, "");
    if (!tree) throw new ForgeError(`${FORGE_TITLES[forge]} shows no commit ${this.commit} in ${repository}`);
    const files = tree.entries
      .filter(({ mode }) => mode !== GIT_MODES.submodule)
      .map(({ path, size }) => ({ path, size }));
    const listing = { files, truncated: tree.truncated };
    listings.set(this.#key(""), listing);
    return listing;
  }

  /** In one request. */
  async read(paths: readonly string[]): Promise<Map<string, FileText>> {
    const found = new Map<string, FileText>();
    for (const path of paths) {
      const known = contents.get(this.#key(path));
      if (known) found.set(path, known);
    }
    const wanted = paths.filter((path) => !found.has(path));
    const texts = wanted.length > 0 ? await this.#api.readTexts(this.commit, wanted) : [];
    for (const [index, path] of wanted.entries()) {
      const content = texts[index] ?? { text: null, why: "missing" };
      contents.set(this.#key(path), content);
      found.set(path, content);
    }
    return found;
  }

  #key(path: string): string {
    return `${this.hosted.forge} ${this.hosted.repository} ${this.commit}:${path}`;
  }
}
