import { expect, test } from "vitest";
import { repository } from "../support/files.ts";
import { subtaskOf } from "../support/server.ts";
import { calling, done, write } from "./pinned.ts";
import { branchesOf, DOCS_WRITER, REVIEWER, startShipped, verdict } from "./shipped.ts";

test("the documentation's agent starts only if there are new commits", async () => {
  const repo = repository();
  const { start, script, waitFor } = await startShipped(repo);
  script(REVIEWER, verdict(true, "It is true"));
  const writes = script(DOCS_WRITER, calling(write("USAGE.md", "Say hello.\n")), done("Document the greeting"));

  const quiet = await waitFor(await start("nightly", { since: "2099-01-01" }));
  expect(quiet, quiet.reason).toMatchObject({ status: "completed", branch: null });
  expect(subtaskOf(quiet, "docs").skipped_by).toBe("condition");
  expect(writes).toEqual([]);
  expect(branchesOf(repo.url)).toBe("");

  const busy = await waitFor(await start("nightly"));
  expect(busy, busy.reason).toMatchObject({ status: "completed", branch: "swarmdex/nightly-docs" });
  expect(repo.show(`${busy.branch}:USAGE.md`)).toBe("Say hello.");
}, 180_000);
