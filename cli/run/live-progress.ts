import { styleText } from "node:util";
import { say } from "../terminal.ts";
import type { Board, BoardLine } from "./board.ts";
import { type Progress, waitingLines } from "./progress.ts";

const FRAME_MS = 100;
const COLOURS = {
  blocked: "dim",
  pending: "reset",
  running: "cyan",
  completed: "green",
  failed: "red",
  timed_out: "red",
  cancelled: "yellow",
  rejected: "yellow",
  skipped: "dim",
  ruled_out: "dim",
} as const;
// With wrapping off, a line of wide characters still takes one row, so the count of rows to erase holds.
const WRAP_OFF = "\x1b[?7l";
const WRAP_ON = "\x1b[?7h";
const ERASE_BELOW = "\x1b[J";

/** Redraws the board in place. */
export function liveProgress(board: Board): Progress {
  const screen = process.stderr;
  let drawn = 0;

  function paint({ text, status }: BoardLine): string {
    const width = screen.columns || 80;
    const fitted = text.length > width ? `${text.slice(0, width - 1)}…` : text;
    const colour = status && COLOURS[status];
    return colour && screen.hasColors() ? styleText(colour, fitted, { validateStream: false }) : fitted;
  }

  function draw(lines = board.lines(Math.max((screen.rows || 24) - 2, 1))): void {
    const back = drawn > 0 ? `\x1b[${drawn}A` : "";
    screen.write(`\r${back}${ERASE_BELOW}${WRAP_OFF}${lines.map((line) => `${paint(line)}\n`).join("")}${WRAP_ON}`);
    drawn = lines.length;
  }

  let frames = setInterval(draw, FRAME_MS).unref();
  return {
    event: (event) => board.apply(event),
    added: (subtasks) => board.add(subtasks),
    refresh(swarm) {
      board.refresh(swarm.subtasks);
      board.waiting = waitingLines(swarm);
    },
    note(text) {
      draw([]);
      say(text);
    },
    async pausedFor(dialogue) {
      clearInterval(frames);
      draw([]);
      await dialogue();
      frames = setInterval(draw, FRAME_MS).unref();
    },
    close() {
      clearInterval(frames);
      board.waiting = [];
      draw();
    },
  };
}
