// Imports between folders point one way, at every level. Type imports count too.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import path from "node:path";
import { expect, test } from "vitest";
import { FORGE_NAMES } from "../schema/forges.ts";

/** The other top-level folders that each may import. */
const ALLOWED = {
  schema: [],
  formats: ["schema"],
  client: ["schema"],
  runner: ["schema"],
  worker: ["schema", "formats", "dist"],
  dashboard: ["schema", "client"],
  cli: ["schema", "formats", "client", "runner"],
};

const IMPORT = /(?:^(?:import|export)\b[^;"]*?\bfrom |^import |\bimport\(\s*)"([^"]+)"/gm;

function readImports() {
  const listing = ["ls-files", "--cached", "--others", "--exclude-standard", ...Object.keys(ALLOWED)];
  const files = execFileSync("git", listing, { encoding: "utf8" }).split("\n");
  const sources = files.filter((file) => /\.tsx?$/.test(file) && existsSync(file));
  return sources.flatMap((file) =>
    [...readFileSync(file, "utf8").matchAll(IMPORT)].map(([, specifier]) => {
      const isLocal = specifier.startsWith(".");
      const target = isLocal ? path.posix.join(path.posix.dirname(file), specifier) : specifier;
      return { file, target, isLocal };
    }),
  );
}

const describeImport = ({ file, target }) => `${file} imports ${target}`;
const topFolder = (file) => file.split("/")[0];

/** The two neighbours that an import joins: `a/b/c.ts` importing `a/d/e.ts` joins `a/b` to `a/d`. */
function neighbours({ file, target }) {
  const from = file.split("/");
  const to = target.split("/");
  const depth = from.findIndex((name, index) => name !== to[index]) + 1;
  return { from: from.slice(0, depth).join("/"), to: to.slice(0, depth).join("/") };
}

/** The shortest circle through each folder that is on one, as the imports that make it. */
function findCircles(imports) {
  const edges = imports.map((each) => ({ ...each, ...neighbours(each) }));
  const folders = new Set(edges.filter(({ from, file }) => from !== file).map(({ from }) => from));
  const circles = new Set();
  for (const folder of folders) {
    const routes = new Map([[folder, []]]);
    // A Map's loop also visits what is added during it, which makes this a breadth-first search.
    for (const [place, route] of routes) {
      const onward = edges.filter(({ from }) => from === place);
      const back = onward.find(({ to }) => to === folder);
      if (back) {
        circles.add([...route, back].map(describeImport).sort().join("; "));
        break;
      }
      for (const edge of onward) if (!routes.has(edge.to)) routes.set(edge.to, [...route, edge]);
    }
  }
  return [...circles];
}

const imports = readImports();
const localImports = imports.filter(({ isLocal }) => isLocal);

test("no folder imports its way back to itself", () => {
  expect(localImports.length).toBeGreaterThan(1000);
  expect(findCircles(localImports)).toEqual([]);
});

test("a circle is named by its imports, also when it passes through a loose file", () => {
  const circle = [
    { file: "app/a/one.ts", target: "app/b/deep/two.ts" },
    { file: "app/b/three.ts", target: "app/env.ts" },
    { file: "app/env.ts", target: "app/a/four.ts" },
  ];
  expect(findCircles(circle)).toEqual([circle.map(describeImport).join("; ")]);
  expect(findCircles(circle.slice(1))).toEqual([]);
});

test("a top-level folder imports only those below it, so the Worker, the runner and the client stay apart", () => {
  const forbidden = localImports.filter(({ file, target }) => {
    const own = topFolder(file);
    return ![own, "package.json", ...ALLOWED[own]].includes(topFolder(target));
  });
  expect(forbidden.map(describeImport)).toEqual([]);
});

test.each(FORGE_NAMES)("only the registry imports from the folder of the forge %s", (name) => {
  const folder = `worker/forge/${name}/`;
  const fromOutside = localImports.filter(({ file, target }) => target.startsWith(folder) && !file.startsWith(folder));
  expect(fromOutside.filter(({ file }) => file !== "worker/forge/registry.ts").map(describeImport)).toEqual([]);
});

test("only one module makes stubs by name, so that every call to a Durable Object is retried", () => {
  const found = execFileSync("git", ["grep", "-lF", ".getByName(", "worker"], { encoding: "utf8" });
  expect(found).toBe("worker/durable/retry.ts\n");
});

test("schema/ and formats/ import no Node API, so the Worker can use them", () => {
  const shared = imports.filter(({ file }) => ["schema", "formats"].includes(topFolder(file)));
  expect(shared.filter(({ target }) => isBuiltin(target)).map(describeImport)).toEqual([]);
});
