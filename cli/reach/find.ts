// Where a command finds swarms: on the server that SWARMDEX_URL names, or else among this repository's local runs.
import { clientFromEnv, usesServer } from "../client.ts";
import { swarmsOn } from "./on-server.ts";
import type { Swarms } from "./swarms.ts";

export async function findSwarms(): Promise<Swarms> {
  if (usesServer()) return swarmsOn(clientFromEnv());
  return (await import("./local.ts")).localSwarms;
}

export const withSwarm: Swarms["reach"] = async (id, purpose, use) => (await findSwarms()).reach(id, purpose, use);
