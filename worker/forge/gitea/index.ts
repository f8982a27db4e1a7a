// Gitea, as a forge.
import { repoKey } from "../../../schema/git.ts";
import { areDifferentServers, endpointOf } from "../../../schema/repository-match.ts";
import type { Env } from "../../env.ts";
import { readSettings } from "../../settings.ts";
import type { Forge } from "../forge.ts";
import { GiteaClient } from "./client.ts";
import { translateEvent } from "./events.ts";
import { listImpliedEvents, nameImpliedBy } from "./implied-events.ts";
import { openRepository } from "./repository.ts";

/** Half of the settings count, so that the first call says what is missing. */
function hasCredentials(env: Env): boolean {
  const settings = readSettings(env);
  return Boolean(settings.SWARMDEX_GITEA_URL || settings.SWARMDEX_GITEA_TOKEN);
}

function repositoryAt(env: Env, gitUrl: string): string | null {
  const server = readSettings(env).SWARMDEX_GITEA_URL;
  const [, place, repository] = /^(.+)\/([\w.-]+\/[\w.-]+)$/.exec(repoKey(gitUrl) ?? "") ?? [];
  if (!server || !repository) return null;
  const { hostname, pathname, href } = new URL(server);
  if (areDifferentServers(endpointOf(gitUrl), endpointOf(href))) return null;
  // A server under a sub-path has that path in its HTTP addresses only.
  const subPath = endpointOf(gitUrl).startsWith("http") ? pathname.replace(/\/+$/, "").toLowerCase() : "";
  return place === hostname + subPath ? repository : null;
}

export const gitea: Forge = {
  name: "gitea",
  credentialsWanted: "a Gitea server's address and token",
  webhook: {
    secretSetting: "SWARMDEX_GITEA_WEBHOOK_SECRET",
    signatureHeader: "X-Gitea-Signature",
    signaturePrefix: "",
    eventHeader: "X-Gitea-Event",
    deliveryHeader: "X-Gitea-Delivery",
  },
  writeLimits: { gapMs: 0, perHour: null },
  // Gitea's default for `DEFAULT_PAGING_NUM` ends a batch.
  batchLimits: { files: 30, bytes: 4 * 1024 * 1024 },
  hasCredentials,
  repositoryAt,
  rateAccount: () => "",
  translateEvent,
  impliedEvents: {
    nameImpliedBy,
    list: (env, repository, event) => listImpliedEvents(new GiteaClient(env, repository), event),
  },
  open: (env, { repository }) => openRepository(new GiteaClient(env, repository)),
};
