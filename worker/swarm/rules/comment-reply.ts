// An approval or an answer that a person gave in a comment on a forge. Such a comment can arrive late, and many times.
import { type Refusal, refuse } from "../../../schema/result.ts";
import { unknownSubtask } from "./commands.ts";
import type { Transition } from "./transition.ts";

export const COMMENT_USED = "comment_used";

export interface ReplyComment {
  /** The forge's id for it. */
  id: number;
  /** The latest time at which it can have been written. */
  writtenBy: number;
}

/** Carries out `reply` once, and only if the subtask waits for what it waited for when the comment was written. */
export function replyByComment(
  tx: Transition,
  id: string,
  comment: ReplyComment,
  reply: () => Refusal | null,
): Refusal | null {
  const task = tx.swarm.subtasks.get(id);
  if (!task) return unknownSubtask(404, id);
  const { status, waiting_for, held_since, reply_comments = [] } = task.state;
  if (reply_comments.includes(comment.id)) {
    return refuse(409, COMMENT_USED, `This comment has been applied to "${id}" already`);
  }
  if (!waiting_for) return refuse(409, "not_waiting", `Subtask "${id}" is ${status}, and waits for no person`);
  if (held_since && held_since.at > comment.writtenBy) {
    return refuse(409, "comment_too_old", `The comment was written before "${id}" began this wait. Write it again`);
  }
  const refusal = reply();
  if (!refusal) tx.update(task, { reply_comments: [...reply_comments, comment.id] });
  return refusal;
}
