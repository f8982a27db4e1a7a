// Puts the calls to one GitHub repository together.
import { z } from "zod";
import { nullIfRefused } from "../error.ts";
import type { ForgeRepository, Permission } from "../forge.ts";
import type { GithubClient } from "./client.ts";
import { fileCalls } from "./files.ts";
import { pullRequestCalls } from "./pull-requests.ts";
import { reportCalls } from "./reports.ts";

const PERMISSION = "GET /repos/{owner}/{repo}/collaborators/{username}/permission";

/** GitHub gives the base of any role here: maintain as `write`, triage as `read`, and a custom role as what it extends. */
const permissionSchema = z.object({ permission: z.enum(["admin", "write", "read", "none"]) });

export function githubRepository(github: GithubClient): ForgeRepository {
  async function permissionOf(username: string): Promise<Permission> {
    const answer = await nullIfRefused(github.call(PERMISSION, { username }, permissionSchema), [404]);
    if (!answer) return "unknown";
    return answer.permission === "admin" ? "write" : answer.permission;
  }

  return {
    ...pullRequestCalls(github),
    ...fileCalls(github),
    ...reportCalls(github),
    permissionOf,

    async defaultBranch() {
      const schema = z.object({ default_branch: z.string() });
      return (await github.call("GET /repos/{owner}/{repo}", {}, schema)).default_branch;
    },

    async tryCredentials() {
      await github.call("GET /repos/{owner}/{repo}/pulls", { per_page: 1 }, z.array(z.unknown()));
      await permissionOf(github.owner);
    },

    get requests() {
      return github.requests;
    },

    get exhaustedUntil() {
      return github.exhaustedUntil;
    },
  };
}
