// The rule on the admin token of a server that other machines can reach.
import { UserError } from "./user-error.ts";

const SHORTEST_TOKEN = 32;

/** `keptIn` is the file that the token came from, if not from the environment. */
export function requireStrongToken(token: string, keptIn?: string): string {
  const [name, remove] = keptIn ? [keptIn, "Delete"] : ["SWARMDEX_TOKEN", "Unset"];
  if (/^sdxr?_/.test(token)) throw new UserError(`${name} is a scoped token, and cannot become the admin token`);
  if (token.length < SHORTEST_TOKEN) {
    throw new UserError(`${name} needs ${SHORTEST_TOKEN} characters to be the admin token. ${remove} it to get one`);
  }
  return token;
}
