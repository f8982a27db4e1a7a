// Starts the chaos run with a network and a small disk of its own. So no other program can take a port while its
// owner is down, and the disk that is filled is nobody else's. Needs Linux and bubblewrap.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";

const SMALL_DISK_BYTES = 128 * 2 ** 20;

const folder = realpathSync(mkdtempSync(`${tmpdir()}/swarmdex-chaos-`));
const namespaces = ["--dev-bind", "/", "/", "--unshare-user", "--unshare-net", "--unshare-pid", "--proc", "/proc"];
const smallDisk = ["--perms", "0700", "--size", String(SMALL_DISK_BYTES), "--tmpfs", `${folder}/runners/runner-0`];
const chaos = [process.execPath, fileURLToPath(new URL("chaos.mjs", import.meta.url)), ...process.argv.slice(2)];
const run = spawn("bwrap", [...namespaces, ...smallDisk, "--die-with-parent", "--chdir", folder, ...chaos], {
  stdio: "inherit",
});

const [exitCode] = await once(run, "exit");
if (exitCode === 0 || !existsSync(`${folder}/server.log`)) rmSync(folder, { recursive: true });
else console.log(`The logs, state and repository are in ${folder}`);
process.exit(exitCode ?? 1);
