// A bundle is a copy of its libraries, and their licences ask that each copy carries their text.
import { readdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(?:licen[cs]e|notice)/i;

/** Writes THIRD-PARTY-LICENSES in `outdir`, for each package among the inputs of esbuild's `metafile`. */
export async function writeLicences(outdir, metafile) {
  const folders = new Set(Object.keys(metafile.inputs).flatMap((input) => input.match(PACKAGE_FOLDER) ?? []));
  const sections = await Promise.all([...folders].sort().map(describePackage));
  await writeFile(path.join(outdir, "THIRD-PARTY-LICENSES"), sections.join("\n\n"));
}

async function describePackage(folder) {
  const read = (file) => readFile(path.join(folder, file), "utf8");
  const { name, version, license } = JSON.parse(await read("package.json"));
  const files = (await readdir(folder)).filter((file) => LICENCE_FILE.test(file));
  const texts = await Promise.all(files.map(read));
  return [`===== ${name} ${version} (${license}) =====`, ...texts].join("\n\n");
}
