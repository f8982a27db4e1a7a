import { expect, test } from "vitest";
import { readReplies } from "../../worker/forge/events/replies.ts";

const approval = (subtask) => ({ type: "approve", swarm: "s1", subtask });
const answer = (text) => ({ type: "answer", swarm: "s1", subtask: "a", request: { text } });

test.each([
  ["/swarmdex approve s1 a", [approval("a")]],
  ["> Which?\r\n\r\n /Swarmdex  Approve\u00a0`s1` a \r\nThanks", [approval("a")]],
  ["/swarmdex approve s1 a\n/swarmdex approve s1 -- -x", [approval("a"), approval("-x")]],
  ["/swarmdex answer s1 a 'Euros'", [answer("Euros")]],
  ["/swarmdex answer s1 a 'x' or 'y'", [answer("'x' or 'y'")]],
  [
    "/swarmdex answer s1 a\nThis:\n```\n/swarmdex approve s1 b\n```",
    [answer("This:\n```\n/swarmdex approve s1 b\n```")],
  ],
  ["/swarmdex answer s1 a Euros\n/swarmdex approve s1 b", [answer("Euros"), approval("b")]],
  ["> /swarmdex approve s1 a", []],
  ["<!--\n/swarmdex approve s1 a\n-->", []],
  ["Do not /swarmdex approve s1 a", []],
  ["/swarmdex fix this", []],
])("%j is read as %j", (comment, value) => expect(readReplies(comment)).toEqual({ ok: true, value }));

test.each([
  ["/swarmdex approve", "Name the swarm and the subtask"],
  ["/swarmdex approve s1\nThanks", "Name the swarm and the subtask"],
  ["/swarmdex answer s1 a", "Is blank"],
  ["/swarmdex answer s1 a 'TEXT'", "in place of TEXT"],
  ["/swarmdex approve s1 a\n".repeat(21), "at most 20"],
])("%j is refused", (comment, cause) => expect(readReplies(comment).detail).toContain(cause));
