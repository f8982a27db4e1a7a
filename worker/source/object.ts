import { DurableObject } from "cloudflare:workers";
import type { LayerSource, SourceBinding } from "../../schema/catalog/layer-source.ts";
import { forgeNameSchema } from "../../schema/forges.ts";
import { claimFormat } from "../../schema/stored-format.ts";
import type { Env } from "../env.ts";
import { type Connection, type JobKey, SOURCE_FORMAT } from "./state.ts";
import { SourceStore } from "./store.ts";

interface ConnectOptions {
  /** The name of the caller's token. */
  by: string;
  /** As in a deploy. It holds for the first one alone. */
  replace?: boolean;
  /** The page that a commit's status links to. */
  page?: string;
}

/** Keeps each layer's source, and deploys it. There is one such object and it works in its alarm, so deploys are serial. */
export class SourceObject extends DurableObject<Env> {
  readonly #store = new SourceStore(this.ctx.storage.kv);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    claimFormat("The layers' sources", ctx.storage.kv, SOURCE_FORMAT);
  }

  /** Replaces the layer's source, if it has one, and starts a deploy. */
  set(layer: string, binding: SourceBinding, { by, replace = false, page }: ConnectOptions): LayerSource {
    const connection: Connection = {
      ...binding,
      forge: forgeNameSchema.parse(binding.forge),
      layer,
      id: crypto.randomUUID(),
      created_by: by,
      created_at: new Date().toISOString(),
      page: page ?? null,
      last_deploy: null,
      own_version: null,
    };
    this.#store.removeConnection(layer);
    this.#store.saveConnection(connection);
    this.#ask({ layer, pull: null }, null, replace);
    return this.#show(connection);
  }

  /** `false` if the layer had no source. */
  remove(layer: string): boolean {
    return this.#store.removeConnection(layer);
  }

  read(layer: string): LayerSource | null {
    const connection = this.#store.connection(layer);
    return connection ? this.#show(connection) : null;
  }

  /** In order of layer. */
  list(): LayerSource[] {
    return this.#store.connections().map((connection) => this.#show(connection));
  }

  #show({ id, page, own_version, ...shown }: Connection): LayerSource {
    const job = this.#store.job({ layer: shown.layer, pull: null });
    return { ...shown, deploying: job !== undefined && (job.step.name !== "status" || job.asked > job.answered) };
  }

  #ask(key: JobKey, installation: number | null, replace = false): void {
    const now = Date.now();
    const job = this.#store.job(key) ?? { ...key, step: { name: "list" }, asked: 0, answered: 0, replace, tries: 0 };
    this.#store.saveJob({ ...job, asked: job.asked + 1, installation, asked_at: now, due_at: now });
  }
}
