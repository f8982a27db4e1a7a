// Reads the replies to a swarm in a person's comment: the CLI's commands, with a slash before them.

import type { Checked } from "../../../schema/swarm/plan.ts";
import { type FeedbackRequest, feedbackRequestSchema } from "../../../schema/swarm/retry.ts";
import { splitLines } from "../code-fences.ts";
import { findCommandLines } from "./command.ts";

const COMMAND = "/swarmdex";
const MOST_REPLIES = 20;
const VERB = /^\s*\S+\s+(?:approve|reject|answer)(?:\s|$)/i;
/** As on a command line, `--` may stand before an id that begins with a dash. */
const REPLY = /^\s*\S+\s+(\w+)[^\S\n]+`?([^\s`]+)`?[^\S\n]+(?:--[^\S\n]+)?`?([^\s`]+)`?/;
const QUOTED = /^'([^']*)'$/;
/** What stands for the answer in the swarm's own comment. */
const PLACEHOLDER = "TEXT";

export type Reply = { swarm: string; subtask: string } & (
  | { type: "approve" | "reject" }
  | { type: "answer"; request: FeedbackRequest }
);

/** None if the comment is no reply. An answer runs to the next command, or to the comment's end. */
export function readReplies(markdown: string): Checked<Reply[]> {
  const lines = splitLines(markdown);
  const starts = findCommandLines(markdown, COMMAND).filter((start) => VERB.test(lines[start] ?? ""));
  if (starts.length > MOST_REPLIES) return { ok: false, detail: `A comment holds at most ${MOST_REPLIES} replies` };
  const replies: Reply[] = [];
  for (const [position, start] of starts.entries()) {
    const reply = readReply(lines.slice(start, starts[position + 1]).join("\n"));
    if (!reply.ok) return reply;
    replies.push(reply.value);
  }
  return { ok: true, value: replies };
}

function readReply(text: string): Checked<Reply> {
  const [head = "", verb, swarm, subtask] = REPLY.exec(text) ?? [];
  if (!verb || !swarm || !subtask) {
    return { ok: false, detail: `Name the swarm and the subtask, as in: ${COMMAND} approve SWARM SUBTASK` };
  }
  const type = verb.toLowerCase();
  if (type === "approve" || type === "reject") return { ok: true, value: { type, swarm, subtask } };
  const answer = text.slice(head.length).trim().replace(QUOTED, "$1");
  if (answer === PLACEHOLDER) return { ok: false, detail: `Write the answer in place of ${PLACEHOLDER}` };
  const request = feedbackRequestSchema.safeParse({ text: answer });
  if (!request.success) return { ok: false, detail: `The answer cannot be used: ${request.error.issues[0]?.message}` };
  return { ok: true, value: { type: "answer", swarm, subtask, request: request.data } };
}
