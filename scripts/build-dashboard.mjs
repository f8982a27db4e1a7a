// Bundles the dashboard into text files that the Worker imports. wrangler runs this before it builds.
import { copyFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { withoutZodLocales } from "./without-zod-locales.mjs";
import { writeLicences } from "./write-licences.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { metafile } = await build({
  entryPoints: { script: "dashboard/main.tsx", style: "dashboard/styles/index.css" },
  outdir: "dist/dashboard",
  outExtension: { ".js": ".txt", ".css": ".txt" },
  bundle: true,
  minify: true,
  metafile: true,
  // The diff renderer is written for React.
  alias: { react: "preact/compat" },
  plugins: [withoutZodLocales],
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
});
await writeLicences("dist/dashboard", metafile);
await copyFile("dashboard/index.html", "dist/dashboard/page.txt");
await copyFile("dashboard/icon.svg", "dist/dashboard/icon.txt");
