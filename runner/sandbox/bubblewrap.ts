// Runs one program under bubblewrap, so that it starts, stops and ends as it would on the host.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Duplex } from "node:stream";
import { feed, GRACE_MS, type ProcessExit, type ProcessOptions } from "../process/process.ts";
import { ProcessTree, unlessGone } from "../process/process-tree.ts";
import { findBash } from "../process/shell.ts";

interface SandboxLayout {
  /** From a `FileView`. */
  files: readonly string[];
  /** Bash that runs inside, before the program. */
  bridges: string;
  /** The program starts a sandbox of its own. */
  nests?: boolean | undefined;
}

/** Root keeps its capabilities unless they are dropped. */
const ISOLATION = ["--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"];
/** Root without capabilities may not be mapped into a further user namespace. Under another id it may. */
const NOT_AS_ROOT = ["--unshare-user", "--uid", "1000", "--gid", "1000"];
const REPORT_FD = 3;
const ARGUMENTS_FD = 4;
const INFO_FD = 5;
const REPORT_CHARACTERS = 4000;
/** They add up to the grace, and start short because most processes end at once. */
const PAUSES_IN_SECONDS = Array.from({ length: 10 }, (_, step) => GRACE_MS / 1000 / 2 ** (10 - step));

/**
 * The sandbox's first process: when it exits, the kernel kills the rest. Its own error output is the report, in which
 * bash mentions a program that a signal ended. An exit status alone cannot tell that from `exit 137`.
 * If the report cannot be written, the runner died before --die-with-parent took hold.
 * The bridges stay in its process group and the program gets another, so what is told to stop keeps its network.
 * SIGUSR1 says that the runner sends the signals. Many programs take a second SIGTERM as an order to quit at once.
 */
function launcher(bridges: string): string {
  return `
(( $$ == 1 )) || exit
trap 'swarmdex_cancelled=1' USR1
exec 8>&2 2>&${REPORT_FD} ${REPORT_FD}>&-
type -P -- "$1" >/dev/null || { [[ -e $1 ]] && echo EACCES >&2 || echo ENOENT >&2; exit 1; }
{ :
${bridges}
} </dev/null >/dev/null 2>&8 8>&-
echo started >&2 || exit
(exec "$(command -pv setsid)" -- "$@" 2>&8 8>&-)
set -- $?
exec 2>/dev/null
find_leftovers() {
  leftovers=()
  for file in /proc/[0-9]*/stat; do
    stat=; read -r -d '' stat <$file
    fields=(\${stat##*) })
    group=\${fields[2]}
    (( group > 1 )) && leftovers[group]=-$group
  done
  (( \${#leftovers[@]} ))
}
while [[ $swarmdex_cancelled ]] && find_leftovers; do command -p sleep 0.02; done
find_leftovers && kill -TERM -- "\${leftovers[@]}"
for pause in ${PAUSES_IN_SECONDS.join(" ")}; do find_leftovers || break; command -p sleep $pause; done
exit $1`;
}

/** Resolves once the program and all that it started are gone. Rejects only if it cannot be started. */
export async function runInBubblewrap(options: ProcessOptions, layout: SandboxLayout): Promise<ProcessExit> {
  const { program, cwd, env, signal, firstSignal = "SIGTERM" } = options;
  const shell = [await findBash(), "--norc", "-p", "-c", launcher(layout.bridges), "sandbox"];
  if (signal.aborted) return { exitCode: null, signal: null };

  const variables = Object.entries(env).flatMap((variable) => ["--setenv", ...variable]);
  const identity = layout.nests && process.getuid?.() === 0 ? NOT_AS_ROOT : [];
  const settings = [...ISOLATION, ...identity, ...layout.files, "--chdir", cwd, "--clearenv", ...variables];
  if (settings.some((setting) => setting.includes("\0"))) throw new Error("A variable or a path holds a null byte");
  // Through a pipe, the variables show in no list of processes, and none such as LD_PRELOAD acts on bubblewrap itself.
  const pipes = ["--args", String(ARGUMENTS_FD), "--info-fd", String(INFO_FD)];
  const child = spawn("bwrap", [...pipes, "--", ...shell, program, ...options.args], {
    env: { PATH: process.env.PATH },
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe", "pipe", "pipe"],
  });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  // Either end may exit without reading its input.
  const pipe = (fd: number): Duplex => (child.stdio.at(fd) as Duplex).setEncoding("utf8").on("error", () => {});
  pipe(ARGUMENTS_FD).end(`${settings.join("\0")}\0`);
  feed(child.stdin, options.stdin);
  pipe(1).on("data", options.onStdout);
  pipe(2).on("data", options.onStderr);
  const errors = beginningOf(pipe(2));
  const report = beginningOf(pipe(REPORT_FD));
  const info = beginningOf(pipe(INFO_FD));

  let ending: Promise<void> | undefined;
  const abort = (): void => {
    // A signal to bubblewrap itself kills all at once, which is right only before the program has started.
    const firstPid = report().startsWith("started") && Number(/"child-pid": (\d+)/.exec(info())?.[1]);
    ending = firstPid ? cancel(firstPid, firstSignal) : new ProcessTree(Number(child.pid)).end([], 0);
  };
  signal.addEventListener("abort", abort);
  await once(child, "close");
  signal.removeEventListener("abort", abort);
  await ending;

  const [state, remark] = report().split("\n");
  if (state === "ENOENT" || state === "EACCES") {
    throw Object.assign(new Error(`spawn ${program} ${state}`), { code: state });
  }
  if (state !== "started" && !signal.aborted) throw new Error(`The sandbox did not start: ${errors().trim()}`);
  if (child.exitCode === null) return { exitCode: null, signal: child.signalCode };
  const endedBy = signalBehind(child.exitCode);
  // Bash says nothing of SIGINT.
  const wasSignalled = remark || (signal.aborted && (endedBy === "SIGINT" || endedBy === "SIGKILL"));
  return endedBy && wasSignalled ? { exitCode: null, signal: endedBy } : { exitCode: child.exitCode, signal: null };
}

function cancel(launcherPid: number, firstSignal: NodeJS.Signals): Promise<void> {
  unlessGone(() => process.kill(launcherPid, "SIGUSR1"));
  const signals = [...new Set([firstSignal, "SIGTERM" as const])];
  return new ProcessTree(launcherPid).end(signals, GRACE_MS, launcherPid);
}

function beginningOf(stream: Duplex): () => string {
  let text = "";
  stream.on("data", (chunk: string) => {
    if (text.length < REPORT_CHARACTERS) text += chunk;
  });
  return () => text;
}

/** A shell gives a program that a signal ended the status 128 plus the signal's number. */
function signalBehind(status: number): NodeJS.Signals | undefined {
  const names = Object.keys(constants.signals) as NodeJS.Signals[];
  return names.find((name) => constants.signals[name] === status - 128);
}
