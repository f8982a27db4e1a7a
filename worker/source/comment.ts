// Posts a pull request's one comment with the dry run, and keeps it up to date.
import { sha256Hex } from "../../schema/hash.ts";
import { marker } from "../forge/markers.ts";
import type { PreviewComment } from "./state.ts";
import type { Work } from "./work.ts";

const CLOCK_SKEW_MS = 600_000;

export async function showComment(work: Work, pull: number, text: string, onlyEdit: boolean): Promise<void> {
  const { store, connection, repository } = work;
  const comment = store.comment(connection, pull) ?? {
    nonce: crypto.randomUUID(),
    id: null,
    sent_at: null,
    shown: null,
  };
  const body = `${marker(comment.nonce)}\n${text}`;
  const shown = await sha256Hex(body);
  if (comment.shown === shown) return;
  comment.id ??= await findOwn(work, pull, comment);
  if (comment.id === null && onlyEdit) return;

  // Stored first: whoever takes this up after a kill looks for the comment before posting one.
  comment.sent_at ??= Date.now();
  store.saveComment(connection, pull, { ...comment, shown: null });
  const isEdited = comment.id !== null && (await repository.editComment(comment.id, body));
  if (!isEdited) {
    comment.id = null;
    store.saveComment(connection, pull, { ...comment, shown: null });
    if (!onlyEdit) comment.id = await repository.postComment(pull, body);
  }
  store.saveComment(connection, pull, { ...comment, shown });
}

/** The marker can be copied once it is posted, but a copy has another author. */
async function findOwn({ repository }: Work, pull: number, { nonce, sent_at }: PreviewComment): Promise<number | null> {
  if (sent_at === null) return null;
  for await (const { id, body, author } of repository.listComments(pull, sent_at - CLOCK_SKEW_MS)) {
    if (body.startsWith(marker(nonce)) && author && (await repository.isSelf(author))) return id;
  }
  return null;
}
