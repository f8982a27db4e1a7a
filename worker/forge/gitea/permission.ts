// Finds out whether a person can write a repository's code. No one route of Gitea's tells:
// - the permission route answers only an administrator of the repository, and says "read" of a team that writes code;
// - the list of possible assignees has everyone who can write, but also the members of teams that only read.
import { z } from "zod";
import { nullIfRefused } from "../error.ts";
import type { Permission } from "../forge.ts";
import type { GiteaClient } from "./client.ts";

const WRITING_MODES = ["write", "admin", "owner"];
/** What the route for teams answers if the repository's owner is a person. */
const NO_ORGANIZATION = 405;

const userSchema = z.object({ login: z.string() });
const teamSchema = z.object({
  id: z.int(),
  permission: z.string(),
  units_map: z.record(z.string(), z.string()).nullish(),
});
type Team = z.infer<typeof teamSchema>;

const writesCode = ({ permission, units_map }: Team): boolean =>
  WRITING_MODES.includes(units_map?.["repo.code"] ?? "") || permission === "admin" || permission === "owner";

/** Keeps the lists that it reads, so it is for one event only. */
export class Access {
  #assignees?: Promise<string[] | null>;
  #teams?: Promise<Team[] | null>;

  constructor(private readonly gitea: GiteaClient) {}

  async permissionOf(login: string): Promise<Permission> {
    const assignees = await this.#listAssignees();
    if (assignees === null) return "unknown";
    if (!assignees.includes(login.toLowerCase())) return "read";
    const teams = await this.#listTeams();
    if (teams.every(writesCode)) return "write";

    const mode = await this.#modeOf(login);
    if (WRITING_MODES.includes(mode ?? "")) return "write";
    let sawAll = mode !== null;
    for (const team of teams.filter(writesCode)) {
      const isMember = await this.#isMember(login, team);
      if (isMember) return "write";
      // The permission route does know an owner and an administrator.
      if (isMember === null && team.permission !== "owner" && team.permission !== "admin") sawAll = false;
    }
    return sawAll ? "read" : "unknown";
  }

  #listAssignees(): Promise<string[] | null> {
    const logins = z.array(userSchema.transform(({ login }) => login.toLowerCase()));
    this.#assignees ??= nullIfRefused(this.gitea.json({ path: `${this.gitea.repo}/assignees` }, logins), [404]);
    return this.#assignees;
  }

  async #listTeams(): Promise<Team[]> {
    const call = { path: `${this.gitea.repo}/teams` };
    this.#teams ??= nullIfRefused(this.gitea.json(call, z.array(teamSchema)), [NO_ORGANIZATION]);
    return (await this.#teams) ?? [];
  }

  /** `null` unless the token's account administers the repository. */
  async #modeOf(login: string): Promise<string | null> {
    const path = `${this.gitea.repo}/collaborators/${encodeURIComponent(login)}/permission`;
    return (
      (await nullIfRefused(this.gitea.json({ path }, z.object({ permission: z.string() })), [403]))?.permission ?? null
    );
  }

  /** `null` if Gitea does not tell: a team's members are shown only to each other and to the organization's owners. */
  async #isMember(login: string, { id, permission }: Team): Promise<boolean | null> {
    const name = encodeURIComponent(login);
    if (permission === "owner") {
      const path = `/users/${name}/orgs/${encodeURIComponent(this.gitea.owner)}/permissions`;
      return (
        (await nullIfRefused(this.gitea.json({ path }, z.object({ is_owner: z.boolean() })), [403, 404]))?.is_owner ??
        null
      );
    }
    const member = nullIfRefused(this.gitea.json({ path: `/teams/${id}/members/${name}` }, userSchema), [404]);
    return nullIfRefused(member.then(Boolean), [403]);
  }
}
