// YAML takes every " # " in unquoted text for the start of a comment, also in the middle of a sentence.

const ENDS_IN_ARTICLE = /\s(?:the|an?)$/;
const AWAITS_NUMBER = /\b(?:issue|pr|request|ticket|bug|item|step|number)s?$/i;

/** Whether `comment`, from its #, is the rest of `text`, as in "the # of rows" or "issue # 12". */
export function continuesSentence(text: string, comment: string): boolean {
  if (comment === "") return false;
  if (ENDS_IN_ARTICLE.test(text) || comment.startsWith("# of ")) return true;
  return AWAITS_NUMBER.test(text) && /^# \d/.test(comment);
}
