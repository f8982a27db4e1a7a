// The part of a comment that shows what waits for a person, and how to reply.
import { plural } from "../../../schema/format.ts";
import type { SubTask } from "../../../schema/swarm/subtask.ts";
import type { Swarm } from "../../../schema/swarm/swarm.ts";
import { awaitsApproval, replyCommandFor, subtaskCommandFor } from "../../../schema/swarm/wording.ts";
import { fenceFor, paragraphs } from "../../../schema/text.ts";
import { quoted } from "./inert-text.ts";
import { MAX_LISTED, more, nameOf } from "./list-parts.ts";

const QUESTIONS_BYTES = 5000;
const LISTS_BYTES = 5000;

export function heldSubtasks({ subtasks, status }: Swarm): SubTask[] {
  return status === "running" ? subtasks.filter((each) => each.waiting_for) : [];
}

export function standing(swarm: Swarm): string {
  const held = heldSubtasks(swarm);
  if (held.length === 0) return swarm.status;
  return held.every(awaitsApproval) ? "waiting for approval" : "waiting for an answer";
}

/** The CLI's commands as a person writes them in a comment, where events/replies.ts reads them. */
function replyBlock({ id }: Swarm, held: SubTask[]): string {
  return ["```", ...held.map((each) => `/${replyCommandFor(id, each)}`), "```"].join("\n");
}

const HOW_TO_REPLY = "post this as a comment here, if you have write access, or run it in a shell without the slash:";

/** Whoever approves a group approves its list, so a list that is cut says where the whole is. */
function listsToApprove({ id }: Swarm, held: SubTask[]): string {
  const groups = held.filter((each) => each.items);
  const share = Math.floor(LISTS_BYTES / groups.length);
  const parts = groups.flatMap((group) => {
    const items = group.items ?? [];
    const lines = items.map((item) => JSON.stringify(item)).join("\n");
    const fence = fenceFor(lines);
    const list = quoted(`${fence}\n${lines}\n${fence}`, share);
    const isWhole = list.endsWith(`\n> ${fence}`) && !list.includes("[truncated]");
    return [
      `#### ${nameOf(group)} would run for ${plural(items.length, "item")}`,
      items.length > 0 && list,
      !isWhole && `\`${subtaskCommandFor("status", id, group.id)}\` has the whole list.`,
    ];
  });
  return paragraphs(...parts);
}

export function approvals(swarm: Swarm): string | false {
  const held = heldSubtasks(swarm).filter(awaitsApproval);
  const commands = replyBlock(swarm, held.slice(0, MAX_LISTED));
  return (
    held.length > 0 &&
    paragraphs(
      listsToApprove(swarm, held.slice(0, MAX_LISTED)),
      `To let it go on (or \`reject\`, to stop it), ${HOW_TO_REPLY}`,
      commands,
      more(held.length - MAX_LISTED),
    )
  );
}

export function questions(swarm: Swarm): string {
  const asking = heldSubtasks(swarm).filter((each) => !awaitsApproval(each));
  const shown = asking.slice(0, MAX_LISTED);
  const parts = shown.flatMap((subtask) => [
    `#### ${nameOf(subtask)} asks`,
    quoted(subtask.waiting_for?.question ?? "", Math.floor(QUESTIONS_BYTES / shown.length)),
    `To answer, put your words in place of TEXT and ${HOW_TO_REPLY}`,
    replyBlock(swarm, [subtask]),
  ]);
  return paragraphs(...parts, more(asking.length - shown.length));
}
