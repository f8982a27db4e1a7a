// A sandbox has a loopback of its own and no route. A bridge is a port there that leads to a Unix socket of the runner's.
import { connect, createServer, type Server } from "node:net";
import { shellQuote } from "../../shell-quote.ts";
import type { AllowedHost, Endpoint } from "./hosts.ts";

const FIRST_UNPRIVILEGED_PORT = 1024;

/** Where the sandbox sees the socket behind a port. */
export function socketInside(port: number): string {
  return `/run/swarmdex/${port}`;
}

/** Bash that starts a socat for each port, all at once, and ends when each has said that it listens. */
export function bridgesScript(ports: readonly number[]): string {
  // A subtask may set its own PATH.
  const runnersPath = shellQuote(process.env.PATH ?? "");
  const starts = ports.map((port) => {
    const listen = `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=1024`;
    const socat = `socat -d -d -b 65536 -t 60 ${listen} UNIX-CONNECT:${socketInside(port)}`;
    return `exec {bridge}< <(exec -c ${socat} 2>&1); bridges+=($bridge)`;
  });
  return `(
PATH=${runnersPath} bridges=()
${starts.join("\n")}
for bridge in "\${bridges[@]}"; do
  said=
  until [[ $said == *" listening on "* ]]; do
    read -r -u "$bridge" line || { echo "socat could not open its network. $said" >&2; exit 1; }
    said+=$line
  done
done
) || exit`;
}

/** The allowed ports of the runner's own loopback. Programs do not ask a proxy for those, so each needs a bridge. */
export function loopbackEndpoints(hosts: readonly AllowedHost[]): Endpoint[] {
  return hosts.flatMap(({ hostname, port = 0 }) =>
    ["localhost", "127.0.0.1"].includes(hostname) && port >= FIRST_UNPRIVILEGED_PORT ? [{ hostname, port }] : [],
  );
}

/** A server that joins each of its connections to `endpoint`. */
export function forwarderTo({ hostname, port }: Endpoint): Server {
  return createServer({ allowHalfOpen: true }, (inside) => {
    const outside = connect({ host: hostname, port, allowHalfOpen: true, noDelay: true });
    outside.on("error", () => inside.destroy());
    inside.on("error", () => outside.destroy());
    inside.on("close", () => outside.destroySoon());
    inside.pipe(outside).pipe(inside);
  });
}
