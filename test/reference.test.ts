// `npm run docs` writes these pages anew.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packageFile } from "../cli/package-files.ts";
import { commandBlocks } from "../scripts/reference/commands.ts";
import { settingBlocks, swarmKeyBlocks } from "../scripts/reference/keys.ts";
import { withGenerated } from "../scripts/reference/markdown.ts";

test.each([
  ["docs/reference/cli.md", commandBlocks],
  ["docs/reference/swarm-file.md", swarmKeyBlocks],
  ["docs/reference/settings.md", settingBlocks],
])("%s says what the code does, or else `npm run docs` mends it", async (page, blocks) => {
  const file = packageFile(page);
  await expect(withGenerated(readFileSync(file, "utf8"), blocks())).toMatchFileSnapshot(file);
});
