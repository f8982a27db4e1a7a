// What changes once other machines can reach a local server: it follows the rules of a hosted one.
import { isIPv6 } from "node:net";
import type { WorkerOptions } from "miniflare";
import { isLoopback, type Reach, reachOf } from "../../schema/addresses.ts";
import { settingsSchema } from "../../schema/settings.ts";

export interface Exposure {
  exposed: boolean;
  serviceBindings: WorkerOptions["serviceBindings"];
}

export function exposureOf(host: string, settings: Record<string, string>): Exposure {
  const exposed = isExposed(host, settings.SWARMDEX_PUBLIC_URL);
  const { SWARMDEX_ALLOW_PRIVATE_NETWORK } = settingsSchema
    .pick({ SWARMDEX_ALLOW_PRIVATE_NETWORK: true })
    .parse(settings);
  const reach = reachOf({ SWARMDEX_LOCAL: true, SWARMDEX_EXPOSED: exposed, SWARMDEX_ALLOW_PRIVATE_NETWORK });
  return { exposed, serviceBindings: reach === "loopback" ? undefined : webhookNetwork(reach) };
}

/** A public URL that is not this machine's own means that a proxy or a tunnel leads here. */
export function isExposed(host: string, publicUrl: string | undefined): boolean {
  const listening = `http://${isIPv6(host) ? `[${host}]` : host}`;
  return [listening, publicUrl ?? listening].some((url) => !isLoopback(new URL(url).hostname));
}

/** Link-local addresses, and the other two at which clouds hand out a machine's credentials. */
const METADATA_NETWORKS = ["169.254.0.0/16", "fe80::/10", "100.100.100.200/32", "fd00:ec2::254/128"];

/**
 * The network that webhooks are sent through. workerd checks the address that a name leads to,
 * which the Worker's rule on URLs cannot, and also holds runners that registered before to the rule.
 */
function webhookNetwork(reach: Reach): WorkerOptions["serviceBindings"] {
  const allow = reach === "private" ? ["public", "private"] : ["public"];
  return { WEBHOOK_NETWORK: { network: { allow, deny: METADATA_NETWORKS, tlsOptions: { trustBrowserCas: true } } } };
}
