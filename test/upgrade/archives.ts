// Saves what a build stored as an archive beside the tests, and unpacks the archives of every release.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { startCommand } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { startServer } from "../support/server.ts";

const RELEASES = path.join(import.meta.dirname, "releases");
const THIS_CHECKOUT = path.join(import.meta.dirname, "../..");
const THIS_VERSION = "this version";

/** The built checkout that writes the data. */
const writer = path.resolve(process.env.SAVE_FROM ?? THIS_CHECKOUT);
export const WRITER_BIN = path.join(writer, "bin/swarmdex.js");

/** The writer's server, reached only through its command, since its source may be of any age. */
export function startWriterServer(settings, stateDir) {
  return startServer(settings, stateDir, async (options) => {
    const args = ["serve", "--port", options.port, "--state", options.stateDir];
    const command = startCommand(args, { env: options.settings, script: WRITER_BIN });
    const [, url] = await command.printed(/listening on (\S+)\n/);
    return { url, stop: () => command.stop() };
  });
}

export const releasesWith = (name) => readdirSync(RELEASES).filter((version) => existsSync(archiveOf(version, name)));

/** Each release that has this archive, and then the current code, which keeps the saving code in working order. */
export function versionsWith(name) {
  return [...releasesWith(name), THIS_VERSION];
}

/**
 * A fresh copy of what `version` stored. `write(dir)` fills a folder, and returns what the test must know of it later.
 */
export async function unpack(version, name, write) {
  const archive = version === THIS_VERSION ? await pack(name, write) : archiveOf(version, name);
  const dir = folder();
  execFileSync("tar", ["-xmzf", archive, "-C", dir]);
  return { dir, saved: JSON.parse(readFileSync(path.join(dir, "saved.json"), "utf8")) };
}

const archiveOf = (version, name) => path.join(RELEASES, version, `${name}.tar.gz`);

async function pack(name, write) {
  const dir = folder();
  writeFileSync(path.join(dir, "saved.json"), JSON.stringify(await write(dir), null, 2));
  const { version } = JSON.parse(readFileSync(path.join(writer, "package.json"), "utf8"));
  const archive = process.env.SAVE_RELEASE ? archiveOf(version, name) : path.join(folder(), "data.tar.gz");
  mkdirSync(path.dirname(archive), { recursive: true });
  const bytes = execFileSync("tar", ["-czf", "-", "-C", dir, "."], { maxBuffer: 2 ** 26 });
  // This fails for an archive that is saved already.
  writeFileSync(archive, bytes, { flag: "wx" });
  return archive;
}
