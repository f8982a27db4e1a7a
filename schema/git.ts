import { z } from "zod";

const REMOTE_URL = /^(?:https?|ssh|git):\/\/(?:[^@/\s-][^@/\s]*@)?(\w[\w.-]*|\[[\da-f:]+\])(?::\d+)?\/(\S+)$/i;
const SCP_URL = /^(?:\w[\w.-]*@)?(\w[\w.-]*):(?!:|\/\/|-)(\S+)$/;
const LOCAL_URL = /^(?:file:\/\/)?(\/.*)$/;
/** A control character, or half of a surrogate pair, which has no form in UTF-8 or in a URL. */
const UNSENDABLE = /[\p{Cc}\p{Cs}]/u;

/** Host and path, so that the ssh and https spellings of one repository agree. `null` if `url` is no repository. */
export function repoKey(url: string): string | null {
  if (UNSENDABLE.test(url)) return null;
  const local = LOCAL_URL.exec(url)?.[1];
  if (local) return `/${local.split("/").filter(Boolean).join("/")}`.replace(/\/\.git$/, "");
  const [, host, path] = REMOTE_URL.exec(url) ?? SCP_URL.exec(url) ?? [];
  if (!host || !path) return null;
  const segments = path.split("/").filter(Boolean);
  return [host, ...segments]
    .join("/")
    .replace(/\.git$/, "")
    .toLowerCase();
}

/** Remote helpers such as `ext::` run commands, and a leading dash is an option: neither has a key. */
export const repoUrlSchema = z
  .string()
  .max(2048, { abort: true })
  .refine((url) => repoKey(url) !== null, "Expected an https, ssh or git URL, user@host:path, or an absolute path");

/** A password, a query, or over http any user name, since hosts take a token there. */
const CREDENTIAL = /^https?:\/\/(?:[^/]*@|[^?]*\?)|^\w+:\/\/[^/@:]*:[^/]*@|^[^/@:]*:[^/]*@[^/]*:/i;

/** A swarm's URL is shown to every reader. A runner clones by its own, which is shown to nobody. */
export const shownRepoUrlSchema = repoUrlSchema.refine(
  (url) => !CREDENTIAL.test(url),
  "Leave the user name, password or token out of the URL: runners clone with their own credentials",
);

/** The rules of `git check-ref-format`, and nothing that git could read as an option or a refspec flag. */
const BAD_REF = /^[-+/]|[\p{Cc}\p{Cs} ~^:?*[\\]|\.\.|@\{|\/\/|(?:^|\/)\.|\.lock(?:\/|$)|[/.]$|^@$/u;

export const refSchema = z
  .string()
  .min(1)
  .max(512)
  .refine((ref) => !BAD_REF.test(ref), "Expected a git branch, tag, ref or commit id");

export const commitSchema = z.string().regex(/^(?:[\da-f]{40}|[\da-f]{64})$/, "Expected a full commit id");

export const ATTEMPT_REF_PREFIX = "refs/swarmdex/";
export const BRANCH_PREFIX = "swarmdex/";

export const attemptRefSchema = refSchema.startsWith(ATTEMPT_REF_PREFIX);
export const swarmBranchSchema = refSchema.startsWith(BRANCH_PREFIX);

export function attemptRef(swarmId: string, attemptId: string): string {
  return `${ATTEMPT_REF_PREFIX}${swarmId}/${attemptId}`;
}

/** A branch's full name. Git reads a short one as a tag, if there is such a tag. */
export function branchRef(branch: string): string {
  return `refs/heads/${branch}`;
}

export function describeAmbiguousRef(ref: string): string {
  return `"${ref}" is both a branch and a tag, at different commits. Write refs/heads/${ref} or refs/tags/${ref}`;
}
