// What a template's `allow` says of a sender or a reviewer.
import { WRITERS } from "../../../schema/templates/trigger.ts";

/** Lowest first. To allow a rank is to allow those after it too. */
const RANKS = ["anyone", "contributor", "collaborator", "member", "owner"];

/** Whether `allow` admits a person by name or by standing, with no look-up. An owner can always write. */
export function admits(allow: readonly string[], login: string | undefined, standing: string): boolean {
  const rank = Math.max(0, RANKS.indexOf(standing));
  return allow.some((entry) => {
    if (entry === WRITERS) return standing === "owner";
    return entry.startsWith("@") ? entry.slice(1) === login?.toLowerCase() : RANKS.indexOf(entry) <= rank;
  });
}
