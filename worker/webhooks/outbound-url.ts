// The rule on the URLs that a token's holder may have the Worker call: a runner's, and a swarm's `notify`.
import { isLoopback, type Reach } from "../../schema/addresses.ts";

/** Ends in a top-level domain. `URL` has already turned every spelling of an IPv4 address into four numbers. */
const HOST_NAME = /\.[a-z][a-z\d-]*$/;
const PRIVATE_SUFFIX = /\.(?:localhost|localdomain|local|internal|intranet|lan|home|corp|arpa|test|invalid|onion)$/;
/** 10/8, 172.16/12, 192.168/16, 100.64/10 and fc00::/7. Link-local addresses are left out: clouds keep secrets there. */
const PRIVATE_ADDRESS =
  /^(?:(?:10\.\d+|172\.(?:1[6-9]|2\d|3[01])|192\.168|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+|\[f[cd][\da-f]{2}:.*)$/;
const ADDRESS = /^(?:[\d.]+|\[.*\])$/;

const ALLOW_PRIVATE = "Under `swarmdex serve`, SWARMDEX_ALLOW_PRIVATE_NETWORK=true allows it";

/** Why the Worker will not call the URL `text`, or `null` if it will. */
export function whyUncallable(text: string, reach: Reach): string | null {
  const url = new URL(text);
  if (!["http:", "https:"].includes(url.protocol)) return "it is not an http or https URL";
  if (url.username || url.password) return "it holds a user name or password";
  const host = url.hostname.replace(/\.$/, "");
  if (isLoopback(host)) {
    return reach === "public"
      ? `a server that other machines can reach calls no loopback address. ${ALLOW_PRIVATE}`
      : null;
  }
  if (isPrivate(host)) {
    return reach === "private" ? null : `it needs a public host name, not a private name or address. ${ALLOW_PRIVATE}`;
  }
  if (ADDRESS.test(host)) return "it needs a public host name, not an address";
  return url.protocol === "https:" ? null : "it must use https";
}

function isPrivate(host: string): boolean {
  return ADDRESS.test(host) ? PRIVATE_ADDRESS.test(host) : !HOST_NAME.test(host) || PRIVATE_SUFFIX.test(host);
}
