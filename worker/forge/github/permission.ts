// Asks GitHub what a person may do in a repository.
import { z } from "zod";
import { ForgeError } from "../error.ts";
import type { GithubClient } from "./client.ts";

const ROUTE = "GET /repos/{owner}/{repo}/collaborators/{username}/permission";

/** GitHub gives the base of any role here: maintain as `write`, triage as `read`, and a custom role as what it extends. */
const answerSchema = z.object({ permission: z.enum(["admin", "write", "read", "none"]) });

/** `unknown` if there is no such user, or the credentials cannot see the repository. */
export type Permission = "write" | "read" | "none" | "unknown";
export type AskPermission = (login: string) => Promise<Permission>;

/** Throws `ForgeError` if the look-up fails. */
export async function askPermission(github: GithubClient, login: string): Promise<Permission> {
  try {
    const { permission } = await github.call(ROUTE, { username: login }, answerSchema);
    return permission === "admin" ? "write" : permission;
  } catch (error) {
    if (error instanceof ForgeError && error.status === 404) return "unknown";
    throw error;
  }
}

/**
 * The look-ups of one try at one event. Its templates share them, since a Worker's subrequests are limited.
 * None is kept longer, so a role that is taken away counts from the next event on.
 */
export class Permissions {
  readonly #asked = new Map<string, Promise<Permission>>();

  of(github: GithubClient, login: string): Promise<Permission> {
    const answer = this.#asked.get(login) ?? askPermission(github, login);
    this.#asked.set(login, answer);
    return answer;
  }
}
