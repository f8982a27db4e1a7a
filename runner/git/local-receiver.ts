// The receiving end of a push to a repository on this machine. Left alone, git reads every ref there and the commit
// that it names, so each push would pay for every attempt that the repository has ever had.
import { readdir } from "node:fs/promises";
import path from "node:path";
import { ATTEMPT_REF_PREFIX } from "../../schema/git.ts";
import { shellQuote } from "../shell-quote.ts";
import { Git } from "./git.ts";

/** Git opens the file of each loose ref, even a hidden one. Packed refs are one file. */
const MOST_LOOSE_REFS = 200;

const SETTINGS = [
  // The remote may be a person's checkout, whose `updateInstead` setting would let a push rewrite their files.
  "receive.denyCurrentBranch=refuse",
  "receive.autogc=false",
  // While a push is checked, the repository counts as an alternate of itself, and an alternate's refs are never hidden.
  "core.alternateRefsPrefixes=refs/heads",
  `receive.hideRefs=${ATTEMPT_REF_PREFIX}`,
];

export class LocalReceiver {
  readonly #git = new Git("/");
  readonly #folder: string;
  #attemptRefsFolder = "";
  #packing: Promise<void> | null = null;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** The flag of `git push` that hides the attempts of every swarm but those that `refs` belong to. */
  flagFor(refs: readonly string[]): string {
    const attemptRefs = refs.filter((ref) => ref.startsWith(ATTEMPT_REF_PREFIX));
    const ownSwarms = new Set(attemptRefs.map((ref) => `receive.hideRefs=!${path.posix.dirname(ref)}`));
    const options = [...SETTINGS, ...ownSwarms].map((setting) => `-c ${shellQuote(setting)}`);
    return `--receive-pack=git ${options.join(" ")} receive-pack`;
  }

  /** Packs the refs as `git gc` would, which changes none of them. If that fails, a push is only slower. */
  packRefsIfDue(): Promise<void> {
    this.#packing ??= this.#packRefs().finally(() => {
      this.#packing = null;
    });
    return this.#packing;
  }

  async #packRefs(): Promise<void> {
    const locate = ["rev-parse", "--path-format=absolute", "--git-path", ATTEMPT_REF_PREFIX];
    this.#attemptRefsFolder ||= (await this.#git.ask(["-C", this.#folder, ...locate])).stdout;
    const entries = await readdir(this.#attemptRefsFolder, { recursive: true, withFileTypes: true }).catch(() => []);
    const looseRefs = entries.filter((entry) => entry.isFile());
    if (looseRefs.length > MOST_LOOSE_REFS) await this.#git.ask(["-C", this.#folder, "pack-refs", "--all"]);
  }
}
