// Bundles the dashboard into text files that the Worker imports. wrangler runs this before it builds.
import { copyFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** esbuild keeps all of zod's `z`, and half of that is `z.locales`. zod imports its English messages by another path. */
const withoutLocales = {
  name: "without-zod-locales",
  setup: ({ onLoad }) => onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: "export {}" })),
};

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
await build({
  entryPoints: { script: "dashboard/main.tsx", style: "dashboard/styles/index.css" },
  outdir: "dist/dashboard",
  outExtension: { ".js": ".txt", ".css": ".txt" },
  bundle: true,
  minify: true,
  plugins: [withoutLocales],
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
});
await copyFile("dashboard/index.html", "dist/dashboard/page.txt");
await copyFile("dashboard/icon.svg", "dist/dashboard/icon.txt");
