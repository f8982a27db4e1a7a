// Whether the Worker can hear from a forge, and call it.
import type { Client } from "../../client/client.ts";
import { FORGE_TITLES, type ForgeName } from "../../schema/forges.ts";
import { type Finding, failed, ok, skipped, warning } from "./finding.ts";

/** What to try the credentials on: a forge's own `owner/name`, or else `url` if that is on the forge. */
export type ForgeTargets = Partial<Record<ForgeName, string>> & { url?: string };

export async function checkForge(client: Client, forge: ForgeName, targets: ForgeTargets): Promise<Finding> {
  const found = await client.checkForge(forge, { repository: targets[forge], url: targets.url });
  const { credentials, webhook_secret, repository, problem } = found;
  const title = FORGE_TITLES[forge];
  const setCredentials = `Give the Worker ${found.credentials_wanted} (the settings SWARMDEX_${forge.toUpperCase()}_*)`;
  if (!credentials) {
    const detail = `The Worker has no credentials for ${title}`;
    if (!repository && !webhook_secret) return skipped(forge, detail);
    const effect = "it cannot ask who may start a swarm, post comments, open pull requests or deploy a push";
    return warning(forge, `${detail}, so ${effect}`, setCredentials);
  }
  if (problem) return failed(forge, problem, `${setCredentials}, with access to the pull requests of ${repository}`);
  if (!webhook_secret) {
    const fix = `Give the Worker ${found.secret_setting}, and the same secret to the webhook on ${title}`;
    return warning(forge, `The Worker has no webhook secret, so it refuses ${title}'s events`, fix);
  }
  if (!repository) return skipped(forge, `The Worker has credentials. To try them, add --${forge} OWNER/NAME`);
  const detail = `The Worker can read the pull requests of ${repository} and ask for permissions. Writing was not tried`;
  return ok(forge, detail);
}
