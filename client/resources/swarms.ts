// The client's methods for swarms: submitting, following and steering them, and what they spent.
import type { z } from "zod";
import type { ForgeName } from "../../schema/forges.ts";
import { type AgentUsage, agentUsageSchema, type UsageList, usageListSchema } from "../../schema/swarm/agent-usage.ts";
import { type ForgeReport, forgeReportSchema } from "../../schema/swarm/forge-report.ts";
import type { PlanInput } from "../../schema/swarm/plan.ts";
import type { feedbackRequestSchema, retryRequestSchema } from "../../schema/swarm/retry.ts";
import { type SavedPlan, savedPlanSchema } from "../../schema/swarm/saved-plan.ts";
import { type Spend, spendSchema } from "../../schema/swarm/spend.ts";
import {
  type LogPage,
  logPageSchema,
  type Preview,
  type PreviewQuery,
  previewSchema,
  type StepKind,
  type SubTaskDetail,
  type Swarm,
  type SwarmOverview,
  type SwarmPage,
  type SwarmStatus,
  subtaskDetailSchema,
  swarmOverviewSchema,
  swarmPageSchema,
  swarmSchema,
} from "../../schema/swarm/swarm.ts";
import { Connection, pathOf } from "../connection.ts";
import { type ReceivedEvent, readEvents, reconnecting, type WatchOptions } from "../events.ts";

import { idempotent, type Page } from "./options.ts";

type ReplyOptions = Omit<z.input<typeof feedbackRequestSchema>, "text">;

export class SwarmMethods extends Connection {
  /** The same key and plan give the first swarm again. */
  submit(plan: PlanInput, idempotencyKey: string = crypto.randomUUID()): Promise<Swarm> {
    return this.request("POST", "/v1/swarms", { body: plan, ...idempotent(idempotencyKey), schema: swarmSchema });
  }

  preview(plan: PlanInput, query: PreviewQuery = {}): Promise<Preview> {
    return this.request("POST", "/v1/swarms/preview", { body: plan, query, repeatable: true, schema: previewSchema });
  }

  /** With `waitSeconds`, up to 30, the answer is held until the swarm ends. */
  swarm(id: string, waitSeconds = 0): Promise<Swarm> {
    return this.request("GET", pathOf("swarms", id), {
      query: { wait: waitSeconds || undefined },
      schema: swarmSchema,
    });
  }

  /** The swarm without its texts, for asking often. `waitSeconds` is as in `swarm`. */
  overview(id: string, waitSeconds = 0): Promise<SwarmOverview> {
    const query = { wait: waitSeconds || undefined };
    return this.request("GET", pathOf("swarms", id, "overview"), { query, schema: swarmOverviewSchema });
  }

  swarms(query: Page & { status?: SwarmStatus; needs_person?: boolean; q?: string } = {}): Promise<SwarmPage> {
    return this.request("GET", "/v1/swarms", { query, schema: swarmPageSchema });
  }

  /** The swarm as a plan that can be submitted again, with what its planner made. */
  plan(id: string): Promise<SavedPlan> {
    return this.request("GET", pathOf("swarms", id, "plan"), { schema: savedPlanSchema });
  }

  subtask(swarmId: string, id: string): Promise<SubTaskDetail> {
    return this.request("GET", pathOf("swarms", swarmId, "subtasks", id), { schema: subtaskDetailSchema });
  }

  /** A git step, described as a subtask is, with the attempts from before a retry too. */
  step(swarmId: string, kind: StepKind): Promise<SubTaskDetail> {
    return this.request("GET", pathOf("swarms", swarmId, "steps", kind), { schema: subtaskDetailSchema });
  }

  /** A unified diff of the swarm's merge, or of one subtask, also as a `round` left it. Empty if nothing changed. */
  async diff(swarmId: string, subtaskId?: string, query: { round?: number } = {}): Promise<string> {
    const owner = subtaskId === undefined ? [swarmId] : [swarmId, "subtasks", subtaskId];
    return this.readText(await this.send("GET", pathOf("swarms", ...owner, "diff"), { query }));
  }

  log(swarmId: string, attemptId: string, after = 0): Promise<LogPage> {
    const path = pathOf("swarms", swarmId, "attempts", attemptId, "log");
    return this.request("GET", path, { query: { after }, schema: logPageSchema });
  }

  /** What a swarm has shown on its forge, and what the forge refused. */
  forgeReport(id: string, forge: ForgeName): Promise<ForgeReport> {
    return this.request("GET", pathOf("swarms", id, forge), { schema: forgeReportSchema });
  }

  cancel(id: string): Promise<Swarm> {
    return this.request("POST", pathOf("swarms", id, "cancel"), { repeatable: true, schema: swarmSchema });
  }

  retry(id: string, body: z.input<typeof retryRequestSchema> = {}): Promise<Swarm> {
    return this.request("POST", pathOf("swarms", id, "retry"), { body, schema: swarmSchema });
  }

  approve(swarmId: string, id: string): Promise<Swarm> {
    const path = pathOf("swarms", swarmId, "subtasks", id, "approve");
    return this.request("POST", path, { repeatable: true, schema: swarmSchema });
  }

  reject(swarmId: string, id: string): Promise<Swarm> {
    const path = pathOf("swarms", swarmId, "subtasks", id, "reject");
    return this.request("POST", path, { repeatable: true, schema: swarmSchema });
  }

  /** Answers a subtask's question, which starts its next round. With `round`, only that round's question. */
  answer(swarmId: string, id: string, text: string, options: ReplyOptions = {}): Promise<Swarm> {
    const path = pathOf("swarms", swarmId, "subtasks", id, "answer");
    return this.request("POST", path, { body: { ...options, text }, schema: swarmSchema });
  }

  /** Sends a subtask that has ended round again, from its saved work. What stands on it runs again. */
  revise(swarmId: string, id: string, text: string, options: ReplyOptions = {}): Promise<Swarm> {
    const path = pathOf("swarms", swarmId, "subtasks", id, "revise");
    return this.request("POST", path, { body: { ...options, text }, schema: swarmSchema });
  }

  /** One connection's events. It may close before the swarm ends, where `watch` would connect again. */
  async *events(
    swarmId: string,
    lastId?: string,
    signal: AbortSignal = new AbortController().signal,
  ): AsyncGenerator<ReceivedEvent> {
    const headers = { accept: "text/event-stream", ...(lastId && { "last-event-id": lastId }) };
    const { body } = await this.send("GET", pathOf("swarms", swarmId, "events"), { headers, signal });
    if (!body) return;
    try {
      yield* readEvents(body);
    } catch (error) {
      throw this.unreachable(error);
    }
  }

  /** A swarm's events until it ends, each once, through lost connections and restarts of the server. */
  watch(swarmId: string, options: WatchOptions = {}): AsyncGenerator<ReceivedEvent> {
    const source = {
      connect: (lastId: string | undefined) => this.events(swarmId, lastId, options.signal),
      hasEnded: async () => (await this.overview(swarmId)).status !== "running",
    };
    return reconnecting(source, options);
  }

  spend(query: { days?: number } = {}): Promise<Spend> {
    return this.request("GET", "/v1/spend", { query, schema: spendSchema });
  }

  /** One agent's runs, failures and cost, in all and for each version of its prompt. */
  agentUsage(name: string, query: { days?: number } = {}): Promise<AgentUsage> {
    return this.request("GET", pathOf("agents", name, "usage"), { query, schema: agentUsageSchema });
  }

  /** The totals of every agent that ran, the most used first. */
  usage(query: { days?: number } = {}): Promise<UsageList> {
    return this.request("GET", "/v1/usage", { query, schema: usageListSchema });
  }
}
