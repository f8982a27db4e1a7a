// Builds dist/: the Worker as wrangler would upload it, its bindings from wrangler.toml, and the Node side.

import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { execa } from "execa";
import { updateFolder } from "./update-folder.mjs";
import { withoutZodLocales } from "./without-zod-locales.mjs";
import { writeLicences } from "./write-licences.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
Object.assign(process.env, {
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_LOG_PATH: ".wrangler/logs",
});
const tool = execa({ preferLocal: true });
// A server or a runner may be running from dist/, so that changes only once all is built.
const draft = await mkdtemp(".dist-");

async function buildWorker() {
  await tool`wrangler deploy --dry-run --outdir ${draft}/worker --metafile ${draft}/inputs.json`;
  await writeLicences(`${draft}/worker`, JSON.parse(await readFile(`${draft}/inputs.json`, "utf8")));
  await rm(`${draft}/inputs.json`);
  // The Worker imports these from dist/, so wrangler has them built there.
  for (const folder of ["dashboard", "tokenizer"])
    await cp(`dist/${folder}`, `${draft}/${folder}`, { recursive: true });
  // Reading the bindings here spares `serve` the second that loading wrangler takes.
  const { unstable_getMiniflareWorkerOptions } = await import("wrangler");
  const { workerOptions } = unstable_getMiniflareWorkerOptions("wrangler.toml");
  const { compatibilityDate, compatibilityFlags, kvNamespaces, d1Databases, durableObjects } = workerOptions;
  const bindings = { compatibilityDate, compatibilityFlags, kvNamespaces, d1Databases, durableObjects };
  await writeFile(`${draft}/worker/bindings.json`, JSON.stringify(bindings, null, 2));
}

const FOR_NODE = {
  outdir: `${draft}/node`,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
};

/**
 * The command holds its libraries, since Node takes far longer to load their hundreds of files than a few chunks.
 * So they are devDependencies, and only the external ones are installed with it.
 */
async function buildCommand() {
  const { metafile } = await build({
    ...FOR_NODE,
    metafile: true,
    entryPoints: { cli: "cli/main.ts", "workerd-host": "cli/serve/workerd-host.ts" },
    chunkNames: "cli/[name]-[hash]",
    // These find native code beside their own files, or use `__filename`, which an ES module lacks.
    external: ["miniflare", "fs-native-extensions", "write-file-atomic"],
    plugins: [withoutZodLocales],
    // Bundled CommonJS calls `require` for Node's own modules.
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
  });
  await writeLicences(`${draft}/node`, metafile);
}

/** What programs import holds no library, so that they share one zod with it. */
async function buildLibrary() {
  await build({
    ...FOR_NODE,
    entryPoints: { client: "client/index.ts", schema: "schema/index.ts", "json-schema": "schema/json-schema.ts" },
    chunkNames: "library/[name]-[hash]",
    packages: "external",
  });
  const { swarmFileJsonSchema } = await import(`../${draft}/node/json-schema.js`);
  await writeFile(`${draft}/swarm.schema.json`, JSON.stringify(swarmFileJsonSchema(), null, 2));
  await rm(`${draft}/node/json-schema.js`);
}

const steps = [
  buildWorker(),
  buildCommand(),
  buildLibrary(),
  tool`tsc -p scripts/tsconfig.types.json --outDir ${draft}/types`,
];
try {
  await Promise.all(steps);
  await updateFolder("dist", draft);
} finally {
  await Promise.allSettled(steps);
  await rm(draft, { recursive: true, force: true });
}
