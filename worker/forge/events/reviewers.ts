// Whose reviews reach an agent: those of the people who could have started its swarm.
import { WRITERS } from "../../../schema/templates/trigger.ts";
import type { AskPermission } from "../permissions.ts";
import { admits } from "./allow.ts";

/** With the other calls for one event, this stays within the 50 subrequests of Cloudflare's free plan. */
const MOST_LOOK_UPS = 20;

interface Authored {
  user: { login: string } | null;
  author_association: string;
}

const isAdmitted = (allow: readonly string[], { user, author_association }: Authored): boolean =>
  admits(allow, user?.login, author_association.toLowerCase());

/** Keeps the order of `all`. `unasked` counts the people who are left out for want of a look-up. */
export async function screenReviewers<Remark extends Authored>(
  all: Remark[],
  allow: readonly string[],
  ask: AskPermission,
): Promise<{ remarks: Remark[]; unasked: number }> {
  const doubtful = allow.includes(WRITERS) ? all.filter((remark) => !isAdmitted(allow, remark)) : [];
  // Members and collaborators go first, so that a crowd of strangers cannot use up the look-ups.
  const likely = doubtful.filter((remark) => isAdmitted(["collaborator"], remark));
  const logins = [...new Set([...likely, ...doubtful].flatMap(({ user }) => user?.login ?? []))];
  const writers = new Set<string>();
  for (const login of logins.slice(0, MOST_LOOK_UPS)) {
    if ((await ask(login)) === "write") writers.add(login);
  }
  return {
    remarks: all.filter((remark) => isAdmitted(allow, remark) || (remark.user && writers.has(remark.user.login))),
    unasked: Math.max(0, logins.length - MOST_LOOK_UPS),
  };
}
