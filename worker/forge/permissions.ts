// Remembers what a forge said of people's permissions, for the length of one event.
import type { ForgeRepository, Permission } from "./forge.ts";

export type AskPermission = (login: string) => Promise<Permission>;

/**
 * The look-ups of one try at one event. Its templates share them, since a Worker's subrequests are limited.
 * None is kept longer, so a role that is taken away counts from the next event on.
 */
export class Permissions {
  readonly #asked = new Map<string, Promise<Permission>>();

  of(repository: ForgeRepository, login: string): Promise<Permission> {
    const answer = this.#asked.get(login) ?? repository.permissionOf(login);
    this.#asked.set(login, answer);
    return answer;
  }
}
