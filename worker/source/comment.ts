// Posts a pull request's one comment with the dry run, and keeps it up to date.
import { sha256Hex } from "../../schema/hash.ts";
import { findOwnComment, marker } from "../forge/markers.ts";
import type { Work } from "./work.ts";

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
  if (comment.sent_at !== null) comment.id ??= await findOwnComment(repository, pull, comment.nonce, comment.sent_at);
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
