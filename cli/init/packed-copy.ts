import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { execa } from "execa";
import manifest from "../../package.json" with { type: "json" };
import { packageFile } from "../package-files.ts";
import { UserError } from "../user-error.ts";

/** This swarmdex as a tarball. It is packed from a copy without scripts, since npm would run `prepare` to build it. */
export async function packSelf(): Promise<Uint8Array> {
  const dir = await mkdtemp(path.join(tmpdir(), "swarmdex-pack-"));
  try {
    const { scripts, devDependencies, overrides, ...installed } = manifest;
    await writeFile(path.join(dir, "package.json"), JSON.stringify(installed, null, 2));
    for (const entry of [...manifest.files.filter((each) => !each.startsWith("!")), "LICENSE"]) {
      await cp(packageFile(entry), path.join(dir, entry), { recursive: true });
    }
    const packed = await execa({ cwd: dir, reject: false })`npm pack --offline --no-update-notifier`;
    if (packed.failed) {
      const cause = packed.stderr || packed.shortMessage;
      throw new UserError(`npm could not pack swarmdex for the workflow. Give its URL with --package. ${cause}`);
    }
    return await readFile(path.join(dir, `${manifest.name}-${manifest.version}.tgz`));
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
