// Reads one version of the catalog, however it changes meanwhile.
import PQueue from "p-queue";
import type { CatalogRead, Client, Layers } from "../../client/client.ts";
import type { SourceType } from "../../schema/catalog/agent.ts";
import {
  type AgentFile,
  DEFAULT_LAYER_NAME,
  definitionKey,
  type ListedAgent,
  type ListedSkill,
  type SkillFile,
} from "../../schema/catalog/catalog.ts";
import { findUnknownLayers, layerNames } from "../../schema/catalog/unknown-layers.ts";
import { UserError } from "../user-error.ts";
import { LAYER_TYPES } from "./remembered.ts";

/** Eight in each tenth of a second: under the server's default of 100 a second, with room for the token's other uses. */
const PACE = { concurrency: 8, intervalCap: 8, interval: 100 };

export interface Listing {
  version: string;
  agents: Map<string, ListedAgent>;
  skills: Map<string, ListedSkill>;
}

/** The catalog, as one choice of layers sees it. */
export class Source {
  readonly #client: Client;
  readonly #query: CatalogRead;
  readonly #queue = new PQueue(PACE);

  constructor(client: Client, { user, project }: Layers) {
    this.#client = client;
    this.#query = { user, project };
  }

  /** The server reads a layer that does not exist as an empty one, which would have everything pruned. */
  async refuseUnknownLayers(): Promise<void> {
    const [unknown] = await findUnknownLayers(this.#query, () => this.#client.layers());
    if (unknown) throw new UserError(`${unknown.message}. Give another --${unknown.type}`);
  }

  /** Its first page fixes the version of every later read. */
  async list(): Promise<Listing> {
    const agentPages = await this.#allPages((query) => this.#client.agents(query));
    const skillPages = await this.#allPages((query) => this.#client.skills(query));
    return {
      version: this.#query.version ?? "",
      agents: new Map(agentPages.flatMap((page) => page.agents).map((agent) => [agent.name, agent])),
      skills: new Map(skillPages.flatMap((page) => page.skills).map((skill) => [skill.name, skill])),
    };
  }

  /** For each definition's key, a layer that has it, among the types of layer that were not chosen. */
  async listOtherLayers(): Promise<Map<string, string>> {
    const holders = new Map<string, string>();
    for (const type of LAYER_TYPES.filter((each) => this.#query[each] === undefined)) {
      for (const layer of layerNames(await this.#client.layers(), type)) {
        const { agents, skills } = await new Source(this.#client, { [type]: layer }).list();
        for (const name of agents.keys()) holders.set(definitionKey({ kind: "agent", name }), `${type}:${layer}`);
        for (const name of skills.keys()) holders.set(definitionKey({ kind: "skill", name }), `${type}:${layer}`);
      }
    }
    return holders;
  }

  /** The layer of this type that is read, if there is a choice of them. */
  layerOf(type: SourceType): string | undefined {
    return type === "user" || type === "project" ? `${type}:${this.#query[type] ?? DEFAULT_LAYER_NAME}` : undefined;
  }

  agent(name: string): Promise<AgentFile> {
    return this.#queue.add(() => this.#client.agentFile(name, this.#query));
  }

  skill(name: string): Promise<SkillFile> {
    return this.#queue.add(() => this.#client.skillFile(name, this.#query));
  }

  supportingFile(skill: string, path: string): Promise<Uint8Array> {
    return this.#queue.add(() => this.#client.skillBytes(skill, path, this.#query));
  }

  async #allPages<Page extends { version: string; next_cursor: string | null }>(
    read: (query: CatalogRead & { cursor?: string }) => Promise<Page>,
  ): Promise<Page[]> {
    const pages: Page[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.#queue.add(() => read({ ...this.#query, cursor }));
      this.#query.version ??= page.version;
      pages.push(page);
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
    return pages;
  }
}
