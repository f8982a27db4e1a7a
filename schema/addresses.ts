// Kinds of host, and which of them a server may call.
import type { Settings } from "./settings.ts";

const LOOPBACK = /^(?:localhost\.?|127(?:\.\d+){3}|\[::1\])$/;

/** `hostname` is a `URL`'s, which has already turned every spelling of an IPv4 address into four numbers. */
export function isLoopback(hostname: string): boolean {
  return LOOPBACK.test(hostname);
}

/** Where webhooks may go: to public hosts alone, to this machine too, or to its private network too. */
export type Reach = "public" | "loopback" | "private";

export function reachOf(
  settings: Pick<Settings, "SWARMDEX_LOCAL" | "SWARMDEX_EXPOSED" | "SWARMDEX_ALLOW_PRIVATE_NETWORK">,
): Reach {
  if (!settings.SWARMDEX_LOCAL) return "public";
  if (settings.SWARMDEX_ALLOW_PRIVATE_NETWORK) return "private";
  return settings.SWARMDEX_EXPOSED ? "public" : "loopback";
}
