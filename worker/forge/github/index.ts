// GitHub, as a forge: github.com, Enterprise Cloud and Enterprise Server.
import { repoKey } from "../../../schema/git.ts";
import type { Env } from "../../env.ts";
import { readSettings } from "../../settings.ts";
import type { Forge } from "../forge.ts";
import { GithubClient, ownerAndRepo } from "./client.ts";
import { githubRepository } from "./repository.ts";

/** Half of an App's settings count, so that the first call says which half is missing. */
function hasCredentials(env: Env): boolean {
  const settings = readSettings(env);
  return Boolean(
    settings.SWARMDEX_GITHUB_TOKEN || settings.SWARMDEX_GITHUB_APP_ID || settings.SWARMDEX_GITHUB_PRIVATE_KEY,
  );
}

/** Enterprise Server has its API under a path, Enterprise Cloud on a subdomain. Anything else is taken for a proxy. */
function gitHost({ hostname, pathname }: URL): string {
  if (pathname.startsWith("/api/v3")) return hostname;
  return /^api\.(.+\.ghe\.com)$/.exec(hostname)?.[1] ?? "github.com";
}

function repositoryAt(env: Env, gitUrl: string): string | null {
  const [, host, repository = null] = /^([^/]+)\/([\w.-]+\/[\w.-]+)$/.exec(repoKey(gitUrl) ?? "") ?? [];
  return host === gitHost(new URL(readSettings(env).SWARMDEX_GITHUB_API_URL)) ? repository : null;
}

/** An App has limits of its own for each account that installed it. */
function rateAccount(env: Env, repository: string): string {
  return readSettings(env).SWARMDEX_GITHUB_APP_ID ? ownerAndRepo({ repository }).owner.toLowerCase() : "";
}

export const github: Forge = {
  name: "github",
  credentialsWanted: "a GitHub token or App",
  webhook: {
    secretSetting: "SWARMDEX_GITHUB_WEBHOOK_SECRET",
    signatureHeader: "X-Hub-Signature-256",
    signaturePrefix: "sha256=",
    eventHeader: "X-GitHub-Event",
    deliveryHeader: "X-GitHub-Delivery",
  },
  // GitHub asks for a second between writes, and allows 500 writes of content an hour.
  writeLimits: { gapMs: 1000, perHour: { news: 490, progress: 300 } },
  // GitHub ends a query that takes 10 seconds.
  batchLimits: { files: 100, bytes: 4 * 1024 * 1024 },
  hasCredentials,
  repositoryAt,
  rateAccount,
  translateEvent: (event) => event,
  open: (env, address) => githubRepository(new GithubClient(env, address)),
};
