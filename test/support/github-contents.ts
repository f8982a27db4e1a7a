// The part of the GitHub stand-in that reads a real git repository.
import { spawnSync } from "node:child_process";

const LARGEST_BLOB_TEXT = 512_000;

/** With `onlyCommit`, that one is read whichever is asked for. */
export function repositoryContents(gitDir, onlyCommit) {
  const git = (...args) => {
    const { status, stdout } = spawnSync("git", ["--git-dir", gitDir, ...args], { maxBuffer: 1 << 26 });
    return status === 0 ? stdout : null;
  };
  const atCommit = (asked) => (onlyCommit ? asked.replace(/^\w+/, onlyCommit) : asked);
  return {
    commit(c) {
      const sha = git("rev-parse", "--verify", "--end-of-options", `${c.req.param("ref")}^{commit}`);
      return sha ? c.json({ sha: String(sha).trim() }) : c.json({ message: "No commit found for SHA" }, 422);
    },
    tree(c) {
      // GitHub documents an id or a ref here, and not git's `commit:folder`.
      if (c.req.param("sha").includes(":")) return c.notFound();
      const depth = c.req.query("recursive") ? ["-r", "-t"] : [];
      const listing = git("ls-tree", ...depth, "-l", "-z", atCommit(c.req.param("sha")));
      if (!listing) return c.notFound();
      const tree = [...String(listing).matchAll(/(\d+) (\w+) (\w+) +(\S+)\t([^\0]+)/g)].map(
        ([, mode, type, sha, size, path]) => {
          return { path, mode, type, sha, ...(type === "blob" && { size: Number(size) }) };
        },
      );
      return c.json({ tree, truncated: false });
    },
    blob(c) {
      const bytes = git("cat-file", "blob", c.req.param("sha"));
      if (!bytes) return c.notFound();
      return c.json({ encoding: "base64", content: bytes.toString("base64").replace(/.{60}/g, "$&\n") });
    },
    /** Answers `fN: object(expression: $fN)`. */
    blobs({ owner, repo, ...expressions }) {
      const objects = Object.entries(expressions).map(([alias, asked]) => {
        const expression = atCommit(asked);
        const bytes = git("cat-file", "blob", expression);
        if (!bytes) return [alias, git("cat-file", "-e", expression) && {}];
        const text = bytes.includes(0) ? null : String(bytes.subarray(0, LARGEST_BLOB_TEXT));
        return [alias, { text, isTruncated: bytes.length > LARGEST_BLOB_TEXT }];
      });
      return Object.fromEntries(objects);
    },
  };
}
