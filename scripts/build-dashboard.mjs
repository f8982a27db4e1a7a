// Bundles the dashboard into text files that the Worker imports. wrangler runs this before it builds.
import { copyFile, readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** esbuild drops the unused parts of a namespace import, such as zod's locales, but not those of zod's own `z`. */
const zodAsNamespace = {
  name: "zod-as-namespace",
  setup({ onLoad }) {
    onLoad({ filter: /\.tsx?$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace('import { z } from "zod"', 'import * as z from "zod"'),
      loader: "default",
    }));
  },
};

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
await build({
  entryPoints: { script: "dashboard/main.tsx", style: "dashboard/styles/index.css" },
  outdir: "dist/dashboard",
  outExtension: { ".js": ".txt", ".css": ".txt" },
  bundle: true,
  minify: true,
  plugins: [zodAsNamespace],
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
});
await copyFile("dashboard/index.html", "dist/dashboard/page.txt");
await copyFile("dashboard/icon.svg", "dist/dashboard/icon.txt");
