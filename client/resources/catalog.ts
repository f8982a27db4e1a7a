// The client's methods for reading the catalog: agents, skills and the index.
import type { z } from "zod";
import {
  type AgentFile,
  agentFileSchema,
  agentListSchema,
  type ListedAgent,
  type Skill,
  type SkillFile,
  singleAgentSchema,
  skillFileSchema,
  skillListSchema,
  skillSchema,
} from "../../schema/catalog/catalog.ts";
import { attachLoaders } from "../../schema/catalog/prompt-source.ts";
import { pathOf } from "../connection.ts";

import type { CatalogRead, Page } from "./options.ts";
import { SwarmMethods } from "./swarms.ts";

export class CatalogMethods extends SwarmMethods {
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
}
