import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const read = (file) => readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");

test("the package exports what the manual lists, and nothing else", () => {
  const [table] = /^\| For +\| Exports.*?\n\n/ms.exec(read("docs/reference/api.md"));
  const lists = read("schema/index.ts")
    .match(/\{[^}]*\}/g)
    .join();
  expect(lists.match(/\w+(?=\s*[,}])/g).sort()).toEqual(table.match(/(?<=`)\w+(?=`)/g).sort());
});
