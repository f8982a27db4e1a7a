// Lets a person with write permission approve, reject or answer by a comment on the thread where a swarm reports.
import { FORGE_TITLES, type ForgeName, isForgeName } from "../../schema/forges.ts";
import { destinationOf } from "../../schema/swarm/source.ts";
import type { Env } from "../env.ts";
import { SWARM_ID } from "../exchange.ts";
import { type ForgeEvent, readForgeEvent } from "../forge/events/payload.ts";
import { type Reply, readReplies } from "../forge/events/replies.ts";
import { isOwnText } from "../forge/markers.ts";
import { forgeNamed } from "../forge/registry.ts";
import { HttpProblem } from "../http/problem.ts";
import { findHeader, sendCommand } from "../swarm/access.ts";
import { COMMENT_USED, type ReplyComment } from "../swarm/rules/comment-reply.ts";
import type { DeliveryHandler, HandledDelivery, HandlerResult } from "./handlers.ts";

/** A forge gives a comment's time in whole seconds. */
const REST_OF_SECOND_MS = 999;
const DONE = { approve: "Approved", reject: "Rejected", answer: "Answered" };

/** Who wrote a comment, when and where. */
interface Posting {
  forge: ForgeName;
  repository: string;
  issue: number;
  login: string;
  comment: ReplyComment;
}

const refused = (reason: string): HandlerResult => ({ status: "refused", reason });

export const commentReplies: DeliveryHandler = { name: "reply", handle };

async function handle(env: Env, { arrival, payload }: HandledDelivery): Promise<HandlerResult | null> {
  const { trigger: forge, event: name, action } = arrival;
  if (!isForgeName(forge) || name !== "issue_comment" || action === "deleted") return null;
  const event = readForgeEvent(name, payload);
  const body = event.comment?.body ?? "";
  if (isOwnText(body)) return null;
  const replies = readReplies(body);
  if (replies.ok && replies.value.length === 0) return null;
  // Others can edit a person's comment, and an edit keeps the time at which it was first written.
  if (action !== "created") return { status: "ignored", reason: "An edited comment is no reply. Write a new one" };
  if (!replies.ok) return refused(replies.detail);
  const posting = readPosting(forge, event);
  if (!posting) return refused("The event does not say who wrote the comment, when and where");
  const objection = await whyNotPermitted(env, posting, event);
  if (objection) return refused(objection);

  const results: HandlerResult[] = [];
  for (const reply of replies.value) results.push(await carryOut(env, posting, reply));
  const has = (status: HandlerResult["status"]): boolean => results.some((each) => each.status === status);
  const status = (["refused", "done"] as const).find(has) ?? "ignored";
  return { status, reason: results.map(({ reason }) => reason).join(". ") };
}

function readPosting(forge: ForgeName, { repository, issue, comment }: ForgeEvent): Posting | null {
  const login = comment?.user?.login;
  const writtenAt = Date.parse(comment?.created_at ?? "");
  if (!repository?.full_name || !issue?.number || !comment?.id || !login || !writtenAt) return null;
  const written = { id: comment.id, writtenBy: writtenAt + REST_OF_SECOND_MS };
  return { forge, repository: repository.full_name, issue: issue.number, login, comment: written };
}

async function whyNotPermitted(env: Env, posting: Posting, event: ForgeEvent): Promise<string | null> {
  const { repository, login } = posting;
  const forge = forgeNamed(posting.forge);
  if (event.comment?.user?.type === "Bot") return `${login} is a bot, and only a person can reply to a swarm`;
  if (!forge.hasCredentials(env)) return `To ask who may reply, give swarmdex ${forge.credentialsWanted}`;
  const api = forge.open(env, { repository, installation: event.installation?.id ?? null });
  if ((await api.permissionOf(login)) === "write") return null;
  return `A reply needs write access to ${repository}, and ${FORGE_TITLES[forge.name]} does not show that ${login} has it`;
}

async function isReportedThere(env: Env, swarm: string, { forge, repository, issue }: Posting): Promise<boolean> {
  const header = SWARM_ID.test(swarm) ? await findHeader(env, swarm) : null;
  const destination = destinationOf(header?.source);
  if (destination?.forge !== forge) return false;
  const { target } = destination;
  return target.issue === issue && target.repository.toLowerCase() === repository.toLowerCase();
}

async function carryOut(env: Env, posting: Posting, { swarm, ...command }: Reply): Promise<HandlerResult> {
  const { forge, repository, issue, login, comment } = posting;
  const isHere = await isReportedThere(env, swarm, posting);
  if (!isHere) return refused(`No swarm "${swarm}" reports on ${repository}#${issue}`);
  try {
    await sendCommand(env, swarm, { ...command, comment }, `${forge}:${login}`);
    return { status: "done", reason: `${DONE[command.type]} "${command.subtask}" of the swarm ${swarm}` };
  } catch (error) {
    if (!(error instanceof HttpProblem) || error.status >= 500) throw error;
    return { status: error.code === COMMENT_USED ? "ignored" : "refused", reason: error.message };
  }
}
