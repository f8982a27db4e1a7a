// The built Worker's files, as Miniflare takes them.
import { readdir } from "node:fs/promises";
import path from "node:path";

interface WorkerModule {
  type: "ESModule" | "Text" | "Data";
  path: string;
}

/**
 * Lists the modules in the folder that wrangler built, with the entry first. Without such a list, Miniflare parses
 * the whole bundle to find its imports, which takes longer than all the rest of a server's start.
 */
export async function listWorkerModules(folder: string): Promise<WorkerModule[]> {
  const entry: WorkerModule = { type: "ESModule", path: path.join(folder, "index.js") };
  const names = await readdir(folder);
  const modulesOf = (type: WorkerModule["type"], pattern: RegExp): WorkerModule[] =>
    names.filter((name) => pattern.test(name)).map((name) => ({ type, path: path.join(folder, name) }));
  return [entry, ...modulesOf("Text", /\.(md|txt)$/), ...modulesOf("Data", /\.bin$/)];
}
