// The typed client: one method for each route that a person's program calls, grouped by resource.

import { z } from "zod";
import {
  type NewToken,
  newTokenSchema,
  revokedTokenSchema,
  type Token,
  type TokenRequest,
  tokenListSchema,
} from "../schema/access.ts";
import {
  type AgentFile,
  agentFileSchema,
  agentListSchema,
  type dryRunSchema,
  hashListSchema,
  type ListedAgent,
  type Publication,
  publicationSchema,
  type releaseSchema,
  type Skill,
  type SkillFile,
  singleAgentSchema,
  skillFileSchema,
  skillListSchema,
  skillSchema,
} from "../schema/catalog/catalog.ts";
import { type VersionDiff, versionDiffSchema } from "../schema/catalog/changes.ts";
import {
  type ConnectedSource,
  connectedSourceSchema,
  type LayerSource,
  type SourceRequest,
  sourceListSchema,
} from "../schema/catalog/layer-source.ts";
import { attachLoaders } from "../schema/catalog/prompt-source.ts";
import type { UploadedFile } from "../schema/catalog/skill-files.ts";
import {
  type ListedLayer,
  layerListSchema,
  type RolledBack,
  rolledBackSchema,
  type VersionList,
  versionListSchema,
} from "../schema/catalog/versions.ts";
import {
  type ForgeCheck,
  forgeCheckSchema,
  type Identity,
  identitySchema,
  readinessSchema,
} from "../schema/diagnosis.ts";
import type { ForgeName } from "../schema/forges.ts";
import { type RunnerStatus, runnerListSchema } from "../schema/runner/protocol.ts";
import { type AgentUsage, agentUsageSchema, type UsageList, usageListSchema } from "../schema/swarm/agent-usage.ts";
import { type ForgeReport, forgeReportSchema } from "../schema/swarm/forge-report.ts";
import type { PlanInput } from "../schema/swarm/plan.ts";
import type { feedbackRequestSchema, retryRequestSchema } from "../schema/swarm/retry.ts";
import { type SavedPlan, savedPlanSchema } from "../schema/swarm/saved-plan.ts";
import { type Spend, spendSchema } from "../schema/swarm/spend.ts";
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
} from "../schema/swarm/swarm.ts";
import {
  type ListedTemplate,
  type SingleTemplate,
  singleTemplateSchema,
  type TemplateStart,
  templateListSchema,
} from "../schema/templates/api.ts";
import {
  type DeliveryList,
  deliveryDetailSchema,
  deliveryListSchema,
  deliverySchema,
  type Trial,
  type TriggerDelivery,
  type trialRequestSchema,
  trialSchema,
} from "../schema/templates/deliveries.ts";
import { Connection, pathOf, type SendOptions } from "./connection.ts";
import { type ReceivedEvent, readEvents, reconnecting, type WatchOptions } from "./events.ts";

/** Which user layer and project layer of the catalog to see. */
export type Layers = { user?: string; project?: string };
/** With `version`, the catalog as it was when a list gave that version. */
export type CatalogRead = Layers & { version?: string };
type Page = { limit?: number; cursor?: string };

function idempotent(key: string): SendOptions {
  return { headers: { "idempotency-key": key }, repeatable: true };
}

type ReplyOptions = Omit<z.input<typeof feedbackRequestSchema>, "text">;

export class Client extends Connection {
  // Swarms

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

  /** With the `hold` of its `waiting_for`, it is refused if what was read has been redone since. So is `reject`. */
  approve(swarmId: string, id: string, query: { hold?: number } = {}): Promise<Swarm> {
    const path = pathOf("swarms", swarmId, "subtasks", id, "approve");
    return this.request("POST", path, { query, repeatable: true, schema: swarmSchema });
  }

  reject(swarmId: string, id: string, query: { hold?: number } = {}): Promise<Swarm> {
    const path = pathOf("swarms", swarmId, "subtasks", id, "reject");
    return this.request("POST", path, { query, repeatable: true, schema: swarmSchema });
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

  // The catalog

  async agents(query: CatalogRead & Page & { q?: string } = {}): Promise<z.infer<typeof agentListSchema>> {
    const page = await this.request("GET", "/v1/agents", { query, schema: agentListSchema });
    return { ...page, agents: page.agents.map((agent) => this.#loadable(agent)) };
  }

  async agent(name: string, query: CatalogRead = {}): Promise<ListedAgent> {
    return this.#loadable(await this.request("GET", pathOf("agents", name), { query, schema: singleAgentSchema }));
  }

  /** Only the link's path is followed, so that the token goes to no other server. */
  #loadable<Agent extends ListedAgent>(agent: Agent): Agent {
    const http = async (url: string): Promise<string> => {
      const { pathname, search } = new URL(url);
      return this.readText(await this.send("GET", pathname + search));
    };
    attachLoaders(agent.source, { http });
    return agent;
  }

  async agentFile(name: string, layers: CatalogRead = {}): Promise<AgentFile> {
    const query = { ...layers, include: "file" };
    return this.#loadable(await this.request("GET", pathOf("agents", name), { query, schema: agentFileSchema }));
  }

  skills(query: CatalogRead & Page & { q?: string } = {}): Promise<z.infer<typeof skillListSchema>> {
    return this.request("GET", "/v1/skills", { query, schema: skillListSchema });
  }

  /** With its text, and the list of its other files. */
  skill(name: string, query: CatalogRead = {}): Promise<Skill> {
    return this.request("GET", pathOf("skills", name), { query, schema: skillSchema });
  }

  /** The bytes of one of a skill's `files`. */
  async skillBytes(name: string, path: string, query: CatalogRead = {}): Promise<Uint8Array<ArrayBuffer>> {
    const response = await this.send("GET", pathOf("skills", name, "files", path), { query });
    const bytes = await response.arrayBuffer().catch((error: unknown) => Promise.reject(this.unreachable(error)));
    return new Uint8Array(bytes);
  }

  skillFile(name: string, layers: CatalogRead = {}): Promise<SkillFile> {
    const query = { ...layers, include: "file" };
    return this.request("GET", pathOf("skills", name), { query, schema: skillFileSchema });
  }

  async prompt(name: string, query: CatalogRead = {}): Promise<string> {
    return this.readText(await this.send("GET", pathOf("agents", name, "prompt"), { query }));
  }

  /** A line for each agent, for a model's context. */
  async index(query: CatalogRead & { q?: string; budget?: number } = {}): Promise<string> {
    return this.readText(await this.send("GET", "/v1/index", { query }));
  }

  // Layers and deploys

  /** Those of the hashes whose texts the server lacks. */
  async missingTexts(hashes: string[]): Promise<string[]> {
    const options = { body: { hashes }, repeatable: true, schema: hashListSchema };
    return (await this.request("POST", "/v1/texts/missing", options)).hashes;
  }

  async uploadTexts(texts: string[]): Promise<void> {
    await this.request("POST", "/v1/texts", { body: { texts }, repeatable: true, schema: hashListSchema });
  }

  /** Those of the ids of skills' folders whose lists the server lacks. */
  async missingFolders(hashes: string[]): Promise<string[]> {
    const options = { body: { hashes }, repeatable: true, schema: hashListSchema };
    return (await this.request("POST", "/v1/skill-folders/missing", options)).hashes;
  }

  /** Stores the list of each skill's files. Their parts must be uploaded first. */
  async uploadFolders(folders: UploadedFile[][]): Promise<void> {
    await this.request("POST", "/v1/skill-folders", { body: { folders }, repeatable: true, schema: hashListSchema });
  }

  /** Replaces a layer. The release's texts must be uploaded first. */
  publishLayer(layer: string, release: z.input<typeof releaseSchema>): Promise<Publication> {
    return this.request("PUT", pathOf("layers", layer), { body: release, schema: publicationSchema });
  }

  /** What `publishLayer` would do. It needs only the `read` scope, and stores nothing. */
  previewLayer(layer: string, release: z.input<typeof dryRunSchema>): Promise<Publication> {
    const options = { body: release, repeatable: true, schema: publicationSchema };
    return this.request("POST", pathOf("layers", layer, "preview"), options);
  }

  /** A prompt, a header or a template by its SHA-256. */
  async text(hash: string): Promise<string> {
    return this.readText(await this.send("GET", pathOf("texts", hash)));
  }

  /** Every layer that was ever deployed, with its current version. */
  async layers(): Promise<ListedLayer[]> {
    return (await this.request("GET", "/v1/layers", { schema: layerListSchema })).layers;
  }

  /** How two versions differ, by their numbers. By default `to` is the current one, and `from` the one before `to`. */
  versionDiff(layer: string, query: { from?: number; to?: number } = {}): Promise<VersionDiff> {
    return this.request("GET", pathOf("layers", layer, "diff"), { query, schema: versionDiffSchema });
  }

  versions(layer: string, query: Page = {}): Promise<VersionList> {
    return this.request("GET", pathOf("layers", layer, "versions"), { query, schema: versionListSchema });
  }

  /** `to` is a version's number, hash or commit. By default it goes one deploy back. */
  rollback(layer: string, to?: string): Promise<RolledBack> {
    return this.request("POST", pathOf("layers", layer, "rollback"), { body: { to }, schema: rolledBackSchema });
  }

  /** Binds a layer to a folder on a forge's branch, and deploys it. Each push to that branch deploys it again. */
  connectLayer(layer: string, body: SourceRequest): Promise<ConnectedSource> {
    return this.request("PUT", pathOf("layers", layer, "source"), { body, schema: connectedSourceSchema });
  }

  layerSource(layer: string): Promise<ConnectedSource> {
    return this.request("GET", pathOf("layers", layer, "source"), { schema: connectedSourceSchema });
  }

  /** Pushes no longer deploy the layer. What it holds stays. */
  disconnectLayer(layer: string): Promise<void> {
    return this.request("DELETE", pathOf("layers", layer, "source"), { schema: z.undefined() });
  }

  /** The source of every layer that has one, also of a layer that no push has deployed yet. */
  async sources(): Promise<LayerSource[]> {
    return (await this.request("GET", "/v1/sources", { schema: sourceListSchema })).sources;
  }

  // Templates and deliveries

  async templates(query: Layers = {}): Promise<ListedTemplate[]> {
    return (await this.request("GET", "/v1/templates", { query, schema: templateListSchema })).templates;
  }

  template(name: string, query: Layers = {}): Promise<SingleTemplate> {
    return this.request("GET", pathOf("templates", name), { query, schema: singleTemplateSchema });
  }

  startTemplate(
    name: string,
    { user, project, ...body }: TemplateStart & Layers = {},
    idempotencyKey: string = crypto.randomUUID(),
  ): Promise<Swarm> {
    const options = { body, query: { user, project }, ...idempotent(idempotencyKey) };
    return this.request("POST", pathOf("templates", name, "swarms"), { ...options, schema: swarmSchema });
  }

  previewTemplate(
    name: string,
    { user, project, prompt, ...body }: TemplateStart & Layers & PreviewQuery = {},
  ): Promise<Preview> {
    const options = { body, query: { user, project, prompt }, repeatable: true };
    return this.request("POST", pathOf("templates", name, "preview"), { ...options, schema: previewSchema });
  }

  /** What an event would start. Nothing is started. */
  testTrigger(body: z.input<typeof trialRequestSchema>): Promise<Trial> {
    return this.request("POST", "/v1/triggers/test", { body, numbersAsWritten: true, schema: trialSchema });
  }

  deliveries(query: Page = {}): Promise<DeliveryList> {
    return this.request("GET", "/v1/deliveries", { query, schema: deliveryListSchema });
  }

  /** In its payload, a number that JavaScript would change, such as 3.10, is a `LosslessNumber`. */
  delivery(id: string): Promise<z.infer<typeof deliveryDetailSchema>> {
    return this.request("GET", pathOf("deliveries", id), { numbersAsWritten: true, schema: deliveryDetailSchema });
  }

  /** Safe to repeat: `again` starts a delivery's swarms anew once. For another start, replay the delivery that it gives. */
  replay(id: string, body: { again?: boolean; project?: string } = {}): Promise<TriggerDelivery> {
    return this.request("POST", pathOf("deliveries", id, "replay"), { body, repeatable: true, schema: deliverySchema });
  }

  // Runners, tokens and settings

  async runners(query: { pool?: string } = {}): Promise<RunnerStatus[]> {
    return (await this.request("GET", "/v1/runners", { query, schema: runnerListSchema })).runners;
  }

  removeRunner(id: string): Promise<void> {
    return this.request("DELETE", pathOf("runners", id), { schema: z.undefined() });
  }

  async tokens(): Promise<Token[]> {
    return (await this.request("GET", "/v1/tokens", { schema: tokenListSchema })).tokens;
  }

  createToken(body: TokenRequest): Promise<NewToken> {
    return this.request("POST", "/v1/tokens", { body, schema: newTokenSchema });
  }

  revokeToken(id: string): Promise<z.infer<typeof revokedTokenSchema>> {
    return this.request("DELETE", pathOf("tokens", id), { schema: revokedTokenSchema });
  }

  whoami(signal?: AbortSignal): Promise<Identity> {
    return this.request("GET", "/v1/whoami", { signal, schema: identitySchema });
  }

  /** Rejects with an `ApiError` of the code `not_ready` while the server cannot write its state. */
  async checkReady(signal?: AbortSignal): Promise<void> {
    await this.request("GET", "/readyz", { signal, schema: readinessSchema });
  }

  /** Whether the Worker has credentials for a forge, and whether they reach `repository` (owner/name) or a git `url`. */
  checkForge(forge: ForgeName, query: { repository?: string; url?: string } = {}): Promise<ForgeCheck> {
    return this.request("GET", pathOf(forge), { query, schema: forgeCheckSchema });
  }
}
