// The real npm, against a registry on loopback that holds one package.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { folder, git, repository } from "../support/files.ts";
import { subtaskOf } from "../support/server.ts";
import { branchesOf, editing, IMPLEMENTER, REVIEWER, startShipped, verdict } from "./shipped.ts";

/** Each release has an install script that fails, so a run that passes has run none. */
function release(version) {
  const manifest = { name: "greeting", version, scripts: { postinstall: "exit 1" } };
  const files = {
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": `exports.text = "${version}";`,
  };
  const tarball = execFileSync("tar", ["-czC", folder(files), "package"]);
  return { version, tarball, integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}` };
}

async function startRegistry(releases, { isDown }) {
  const registry = createServer((request, response) => {
    const asked = releases.find(({ version }) => request.url === `/greeting-${version}.tgz`);
    if (asked) return response.end(asked.tarball);
    if (isDown) return response.writeHead(503).end();
    const versions = Object.fromEntries(releases.map((each) => [each.version, describe(each)]));
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ name: "greeting", "dist-tags": { latest: releases.at(-1).version }, versions }));
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => registry.close());
  const host = `127.0.0.1:${registry.address().port}`;
  const describe = ({ version, integrity }) => ({
    name: "greeting",
    version,
    hasInstallScript: true,
    dist: { tarball: `http://${host}/greeting-${version}.tgz`, integrity },
  });
  return { host, first: describe(releases[0]) };
}

/** A project that has the first of these versions, and whose test passes only with that one. */
async function startProject(versions, { isDown = false } = {}) {
  const { host, first } = await startRegistry(versions.map(release), { isDown });
  const root = { name: "shop", dependencies: { greeting: "^1.0.0" } };
  const { tarball, integrity } = first.dist;
  const installed = { version: first.version, resolved: tarball, integrity, hasInstallScript: true };
  const packages = { "": root, "node_modules/greeting": installed };
  const repo = repository({
    ".gitignore": "node_modules\n",
    ".npmrc": `registry=http://${host}/\naudit=false\nupdate-notifier=false\nfetch-retries=0\n`,
    "package.json": JSON.stringify({ ...root, scripts: { test: "node test.js" } }),
    "package-lock.json": JSON.stringify({ name: "shop", lockfileVersion: 3, packages }),
    "expected.json": '"1.0.0"',
    "test.js": 'require("node:assert").equal(require("greeting").text, require("./expected.json"), "Wrong greeting");',
  });
  // The sandbox shows a folder of the PATH only by a name such as this.
  const bin = path.join(folder(), "bin");
  mkdirSync(bin);
  symlinkSync(execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }).trim(), path.join(bin, "npm"));
  const { start, script, waitFor } = await startShipped(repo, { bin, runnerOptions: ["--allow-host", host] });
  const reviews = script(REVIEWER, verdict(true, "Only the update"));
  script("Wrong greeting", ...editing(`echo '"1.1.0"' > expected.json`, "Update greeting from 1.0.0 to 1.1.0"));
  const updates = script(IMPLEMENTER, ...editing("npm update greeting", "Update greeting"));
  return { repo, reviews, updates, swarm: await waitFor(await start("update-dependencies")) };
}

test("an update in range is mended until the tests pass, reviewed and published", async () => {
  const { repo, reviews, updates, swarm } = await startProject(["1.0.0", "1.1.0", "2.0.0"]);
  expect(swarm, swarm.reason).toMatchObject({ status: "completed", verified: true });
  expect(subtaskOf(swarm, "update")).toMatchObject({ round: 2, verdict: { approved: true } });
  expect(updates[0].text).toMatch(/<untrusted[^<]*greeting/);
  expect(reviews).toHaveLength(1);
  expect(branchesOf(repo.url)).toBe("swarmdex/update-dependencies");
  expect(git(repo.url, "diff", "--name-only", "main", swarm.branch)).toBe("expected.json\npackage-lock.json");
  const lock = JSON.parse(repo.show(`${swarm.branch}:package-lock.json`));
  expect(lock.packages["node_modules/greeting"].version).toBe("1.1.0");
}, 240_000);

test("with nothing newer in range, no agent starts and no branch is made", async () => {
  const { repo, updates, swarm } = await startProject(["1.0.0", "2.0.0"]);
  expect(swarm, swarm.reason).toMatchObject({ status: "completed", branch: null });
  expect(subtaskOf(swarm, "update").skipped_by).toBe("condition");
  expect(updates).toEqual([]);
  expect(branchesOf(repo.url)).toBe("");
});

test("a registry that is down does not pass for nothing to do", async () => {
  const { swarm } = await startProject(["1.0.0"], { isDown: true });
  expect(swarm.status).toBe("failed");
  expect(subtaskOf(swarm, "outdated").result.error).toContain("503");
});
