// What is kept of one swarm's report, and what each of its parts is given to work with.
import type { ForgeReport } from "../../../schema/swarm/forge-report.ts";
import type { ForgeTarget } from "../../../schema/swarm/source.ts";
import type { Swarm } from "../../../schema/swarm/swarm.ts";
import type { Forge, ForgeRepository } from "../forge.ts";
import type { Pace } from "./pace.ts";
import type { Extras } from "./texts.ts";

export type Part = ForgeReport["problems"][number]["part"];

export interface Failure {
  message: string;
  /** The forge said no, as opposed to not answering. */
  refused: boolean;
  count: number;
  /** `null` once it has been given up. */
  retryAt: number | null;
}

export interface Report {
  /** The swarm's status and end. When it changes, what failed is tried afresh. */
  phase: string;
  comment: {
    nonce: string;
    id: number | null;
    /** When it was first sent. From then on it may exist, whatever the answer was. */
    sentAt: number | null;
    deleted: boolean;
    /** Hashes of the text and of its news. `null` while it is not known what the forge shows. */
    shown: { text: string; news: string; at: number } | null;
  };
  pull: { nonce: string; found: Extras["pull"]; headHasStatus: boolean };
  status: { shown: string | null; unanswered: boolean };
  failures: Partial<Record<Part, Failure>>;
}

export function newReport(): Report {
  return {
    phase: "",
    comment: { nonce: crypto.randomUUID(), id: null, sentAt: null, deleted: false, shown: null },
    pull: { nonce: crypto.randomUUID(), found: null, headHasStatus: false },
    status: { shown: null, unanswered: false },
    failures: {},
  };
}

export interface ReportSync {
  swarm: Swarm;
  target: ForgeTarget;
  statusName: string;
  /** Not once a newer swarm has taken that name on the event's commit. */
  ownsStatus: boolean;
  report: Report;
  pace: Pace;
  forge: Forge;
  api: ForgeRepository;
  /** Stores `report` and `pace`. */
  save(): void;
}

/** A part brings the forge up to date, and may name a time at which it has more to do. */
export type Publish = (sync: ReportSync) => Promise<number | null>;
