// Where a repository usually keeps its agents and skills.
import { existsSync } from "node:fs";
import path from "node:path";
import { readDirectory } from "./read-directory.ts";

/** Those of `agents` and `.claude` in `dir` that hold any, in that order. */
export function findDefinitionFolders(dir: string): string[] {
  return ["agents", ".claude"].filter((each) => holdsDefinitions(path.join(dir, each)));
}

function holdsDefinitions(folder: string): boolean {
  return existsSync(folder) && readDirectory(folder).files.some(({ status }) => status !== "skipped");
}
