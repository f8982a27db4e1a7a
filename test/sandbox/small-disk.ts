// A real file system of a few megabytes, which only the commands that a test starts on it have mounted.
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { cleanEnv } from "../support/files.ts";
import { temporaryFolder } from "./support.ts";

const BIN = path.resolve("bin/swarmdex.js");

export async function smallDisk() {
  const folder = temporaryFolder();
  const mount = 'mount -t tmpfs -o size=24m,nr_inodes=2000,mode=700 tmpfs "$0" && echo mounted && exec cat';
  const holder = execa("unshare", ["--map-root-user", "--mount", "sh", "-c", mount, folder]);
  onTestFinished(() => void holder.stdin.end());
  await Promise.race([once(holder.stdout, "data"), holder]);
  const outside = `/proc/${holder.pid}/root${folder}`;
  const filler = `${outside}/filler`;

  return {
    folder,
    /** The same folder, as the test reaches it. */
    outside,
    fill(resource = "bytes") {
      mkdirSync(filler, { recursive: true });
      const content = Buffer.alloc(resource === "bytes" ? 2 ** 20 : 0);
      expect(() => {
        for (let number = 0; number < 3000; number++) writeFileSync(`${filler}/${number}`, content);
      }).toThrow("ENOSPC");
    },
    free: () => rmSync(filler, { recursive: true }),
    /** Starts a swarmdex command that sees the disk. */
    start(args, env) {
      const enter = ["--target", String(holder.pid), "--user", "--mount", "--preserve-credentials"];
      const options = { env: { ...cleanEnv, ...env }, extendEnv: false, reject: false, all: true };
      const child = execa("nsenter", [...enter, process.execPath, BIN, ...args], options);
      let output = "";
      child.all.on("data", (chunk) => (output += chunk));
      async function stop(signal = "SIGINT") {
        child.kill(signal);
        await child;
      }
      onTestFinished(() => stop());
      return { output: () => output, stop };
    },
  };
}
