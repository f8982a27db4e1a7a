// How a command learns that it is to stop: a person interrupts it, or its terminal closes.
import { closeSync } from "node:fs";
import { constants } from "node:os";
import { isatty } from "node:tty";

/** A terminal's Ctrl-C arrives twice under `npm run`, which forwards it too. */
const ECHO_MS = 300;
const HANG_UP = new Error("The terminal was closed");

/** Aborts at the first Ctrl-C, SIGTERM or hang-up, so that the caller can wind down. A second interrupt exits at once. */
export function watchInterrupts(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.on(name, () => {
      firstAt ??= Date.now();
      if (Date.now() - firstAt > ECHO_MS) process.exit(128 + constants.signals[name]);
      controller.abort();
    });
  }
  // Both the shell and the kernel send it, so a second one is no sign of impatience.
  process.on("SIGHUP", () => controller.abort(HANG_UP));
  closeLostTerminalAtExit();
  return controller.signal;
}

/** Node restores a terminal's mode as it exits, and aborts if the terminal has gone but its descriptor is open. */
function closeLostTerminalAtExit(): void {
  const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
  process.once("exit", () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
}

/** Also aborts, as a hang-up, once nobody reads the progress: EIO from a closed terminal, or EPIPE from a pipe. */
export function orLostReader(interrupted: AbortSignal): AbortSignal {
  const lost = new AbortController();
  process.stderr.once("error", () => lost.abort(HANG_UP));
  return AbortSignal.any([interrupted, lost.signal]);
}

/** Whether the signal aborted because the person is gone, which asks for nothing to be cancelled. */
export function isHangUp(interrupted: AbortSignal): boolean {
  return interrupted.reason === HANG_UP;
}
