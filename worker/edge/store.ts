import type { JSONSchema7, ModelMessage } from "ai";
import type { ToolLimits } from "../../schema/catalog/agent.ts";
import type { Effort } from "../../schema/model-options.ts";
import {
  type Assignment,
  type AttemptResult,
  attemptResultSchema,
  type LogChunk,
  type Service,
} from "../../schema/runner/protocol.ts";
import { refuseNewerFormat } from "../../schema/stored-format.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import type { Usage } from "../../schema/swarm/usage.ts";
import type { HostedRepository } from "../forge/registry.ts";

export const EDGE_FORMAT = 2;
/** A row holds 2 MB, and a character can take two bytes of it. */
const CHUNK_CHARACTERS = 500_000;

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

export interface OfferedTool {
  name: string;
  description: string;
  schema: JSONSchema7;
}

/**
 * What each request holds before the conversation. A model's thinking is valid only after the words that it followed,
 * so this is made once and stored: a new version of the Worker might word it otherwise.
 */
export interface Preamble {
  tools: OfferedTool[];
  /** The repository's instructions, as paragraphs of the system prompt. */
  guides: string[];
}

export interface AgentWork extends Pick<Assignment, "max_cost_usd" | "max_tokens">, Pick<SubTask, "ask" | "outputs"> {
  type: "agent";
  model: string;
  effort?: Effort | undefined;
  max_steps: number;
  limits: ToolLimits;
  /** `base` is the swarm's base commit, whose settings hold the repository's bans. Without it, `commit` is. */
  source: (HostedRepository & { commit: string; base?: string }) | null;
  /** One of its skills has files. Its swarm says where they are stored. */
  has_skill_files?: boolean;
  /** It is offered the status `must_write`. */
  may_ask_to_write: boolean;
  /** A conversation of format 1 began by saying that the last message is the result. */
  ends_with_text: boolean;
}

export type Work =
  (HostedRepository & { type: "resolve"; ref: string }) | AgentWork | { type: "refused"; reason: string };

/** One attempt, but for its conversation. */
export interface Job {
  format: number;
  attempt_id: string;
  /** The id of the pool's object. */
  pool: string;
  work: Work;
  started_at: number;
  /** It is put off by `waited_ms`. */
  deadline: number;
  /** From a service's first failure until a try gets through. */
  wait: { service: Service; reason: string; since: number; failures: number } | null;
  /** The waits that are over. */
  waited_ms: number;
  stopped: boolean;
  /** Tries of the current piece of work. Counted as they begin, so that one that kills the object counts too. */
  tries: number;
  resume_at: number;
  /** Calls of the last reply that have no answer yet. */
  calls: ToolCall[];
  /** It has once ended without a valid outcome. */
  asked_again: boolean;
  tried_to_write: boolean;
  steps: number;
  tool_calls: number;
  usage: Usage | null;
  cost_usd: number | null;
  /** What the pool has yet to acknowledge. */
  logs: LogChunk[];
  result: AttemptResult | null;
  log_sequence: number;
  chunks: number;
  characters: number;
}

function workFromFormat1(work: Work): Work {
  // Format 1 knew one forge.
  const forge = "github";
  if (work.type === "refused") return work;
  if (work.type === "resolve") return { ...work, forge };
  const added = {
    max_cost_usd: null,
    max_tokens: null,
    ask: false,
    outputs: {},
    may_ask_to_write: false,
    ends_with_text: true,
  };
  return { ...work, ...added, source: work.source && { ...work.source, forge } };
}

function fromFormat1(job: Job): Job {
  return {
    ...job,
    format: EDGE_FORMAT,
    work: workFromFormat1(job.work),
    wait: null,
    waited_ms: 0,
    asked_again: false,
    tried_to_write: false,
    result: job.result && attemptResultSchema.parse(job.result),
  };
}

/** The job in one row, and its conversation as lines of JSON across as many as it takes. */
export class EdgeStore {
  constructor(private readonly storage: DurableObjectStorage) {}

  load(): Job | null {
    const job = this.storage.kv.get<Job>("job") ?? null;
    if (job) refuseNewerFormat("This attempt", job.format, EDGE_FORMAT);
    return job?.format === 1 ? fromFormat1(job) : job;
  }

  save(job: Job, messages: readonly ModelMessage[] = []): void {
    const text = messages.map((message) => `${JSON.stringify(message)}\n`).join("");
    this.storage.transactionSync(() => {
      for (let start = 0; start < text.length; start += CHUNK_CHARACTERS) {
        const key = `said:${String(job.chunks++).padStart(9, "0")}`;
        this.storage.kv.put(key, text.slice(start, start + CHUNK_CHARACTERS));
      }
      job.characters += text.length;
      this.storage.kv.put("job", job);
    });
  }

  preamble(): Preamble | undefined {
    return this.storage.kv.get<Preamble>("preamble");
  }

  savePreamble(preamble: Preamble): Preamble {
    this.storage.kv.put("preamble", preamble);
    return preamble;
  }

  conversation(): ModelMessage[] {
    const text = Array.from(this.storage.kv.list<string>({ prefix: "said:" }), ([, chunk]) => chunk).join("");
    return text
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line) as ModelMessage);
  }
}
