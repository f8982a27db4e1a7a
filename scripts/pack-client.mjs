// Packs swarmdex-client from dist/: all that a program can import from swarmdex, without the command and its workerd.
// The arguments go to `npm pack`.
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";

const FILES = [
  "LICENSE",
  "dist/node/client.js",
  "dist/node/schema.js",
  "dist/node/library",
  "dist/swarm.schema.json",
  "dist/types",
];
const LIBRARIES = ["eventsource-parser", "lossless-json", "zod"];

const root = fileURLToPath(new URL("..", import.meta.url));
const whole = JSON.parse(await readFile(path.join(root, "package.json"), "utf8"));
const manifest = {
  name: "swarmdex-client",
  version: whole.version,
  description: "The typed client of a swarmdex server, and the rules that the server applies.",
  license: whole.license,
  type: whole.type,
  engines: whole.engines,
  exports: whole.exports,
  dependencies: Object.fromEntries(LIBRARIES.map((name) => [name, whole.dependencies[name]])),
};

const folder = await mkdtemp(path.join(tmpdir(), "swarmdex-client-"));
try {
  await writeFile(path.join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  for (const file of FILES) await cp(path.join(root, file), path.join(folder, file), { recursive: true });
  await execa("npm", ["pack", folder, "--loglevel=warn", ...process.argv.slice(2)], { stdio: "inherit" });
} finally {
  await rm(folder, { recursive: true, force: true });
}
