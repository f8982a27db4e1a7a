// Miniflare, loaded with `require`. To `import` it, Node first scans its megabytes of CommonJS for their exports.
import { createRequire } from "node:module";

const requirePackage = createRequire(import.meta.url);

export const { Miniflare, MiniflareCoreError, Response }: typeof import("miniflare") = requirePackage("miniflare");
