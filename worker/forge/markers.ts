const OPENING = "<!-- swarmdex:";

/** The first line of all that swarmdex posts. Nobody knows `nonce` before that text is on the forge. */
export function marker(nonce: string): string {
  return `${OPENING}v1 ${nonce} -->`;
}

/** Only the start counts: a person who quotes one of swarmdex's comments is still a person. */
export function isOwnText(body: string | null | undefined): boolean {
  return body?.trimStart().startsWith(OPENING) ?? false;
}
