import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { updateFolder } from "../../scripts/update-folder.mjs";
import { folder } from "../support/files.ts";

test("a new build takes the old one's place while each entry point and what it imports stay there", async () => {
  const dist = folder({ "node/cli.js": "old.js", "node/old.js": "" });
  const draft = folder({ "node/cli.js": "new.js", "node/new.js": "", "types/a.d.ts": "" });
  let done = false;
  const updating = updateFolder(dist, draft).finally(() => {
    done = true;
  });
  while (!done) {
    // Asked twice, since the entry point may be replaced between the read and the look.
    const imported = () => readFileSync(`${dist}/node/cli.js`, "utf8");
    expect(existsSync(`${dist}/node/${imported()}`) || existsSync(`${dist}/node/${imported()}`)).toBe(true);
    await new Promise(setImmediate);
  }
  await updating;
  expect(readdirSync(dist, { recursive: true }).sort()).toEqual([
    "node",
    "node/cli.js",
    "node/new.js",
    "types",
    "types/a.d.ts",
  ]);
});
