// What the commands about swarms need, which a server and this repository's local runs both give.
import type { Client } from "../../client/client.ts";
import type { Spend } from "../../schema/swarm/spend.ts";
import type { SwarmPage, SwarmStatus } from "../../schema/swarm/swarm.ts";

export interface Reached {
  client: Client;
  /** In full. A local run may be named by the start of its id. */
  id: string;
  isLocal: boolean;
  /** False while no command works on a local run, which then stands still. */
  isAttended(): boolean;
  /** Starts a local run's runner. A server's runners are at work anyway. */
  work(): Promise<void>;
}

export interface SwarmFilter {
  status?: SwarmStatus;
  needs_person?: boolean;
  q?: string;
}

export interface SwarmList extends SwarmPage {
  /** The local runs that are `running` and need no person, but have no command at work on them. */
  stopped?: string[];
}

export interface Swarms {
  /** The swarm stays open until `use` ends. To `read` never sets work going. */
  reach<Result>(id: string, purpose: "read" | "change", use: (swarm: Reached) => Promise<Result>): Promise<Result>;
  /** Newest first. */
  list(filter: SwarmFilter, limit: number): Promise<SwarmList>;
  spend(days: number): Promise<Spend>;
}
