import { DurableObject } from "cloudflare:workers";
import type { LayerSource, SourceBinding } from "../../schema/catalog/layer-source.ts";
import { type ForgeName, forgeNameSchema } from "../../schema/forges.ts";
import { claimFormat } from "../../schema/stored-format.ts";
import { Alarm } from "../durable/alarm.ts";
import { Receipts } from "../durable/receipts.ts";
import type { Env } from "../env.ts";
import { Copies } from "./copies.ts";
import { advanceJob, askFor, nextJob } from "./jobs.ts";
import { type Connection, SOURCE_FORMAT } from "./state.ts";
import { SourceStore } from "./store.ts";

interface ConnectOptions {
  /** The name of the caller's token. */
  by: string;
  /** As in a deploy. It holds for the first one alone. */
  replace?: boolean;
  /** The page that a commit's status links to. */
  page?: string;
}

/** A push to a branch or, with `pull`, a change to a pull request against it. */
interface BranchChange {
  forge: ForgeName;
  repository: string;
  installation: number | null;
  branch: string;
  pull: number | null;
}

/** Keeps each layer's source, and deploys it. There is one such object and it works in its alarm, so deploys are serial. */
export class SourceObject extends DurableObject<Env> {
  readonly #store = new SourceStore(this.ctx.storage.kv);
  readonly #receipts = new Receipts(this.ctx.storage.kv);
  readonly #copies: Copies;
  readonly #alarm = new Alarm(this.ctx.storage);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    claimFormat("The layers' sources", ctx.storage.kv, SOURCE_FORMAT);
    this.#copies = new Copies(ctx.storage);
  }

  /** Replaces the layer's source, if it has one, and starts a deploy. */
  set(layer: string, binding: SourceBinding, options: ConnectOptions, callId: string): LayerSource {
    return this.#receipts.once(callId, () => this.#connect(layer, binding, options));
  }

  #connect(layer: string, binding: SourceBinding, { by, replace = false, page }: ConnectOptions): LayerSource {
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
    this.#disconnect(layer);
    this.#store.saveConnection(connection);
    askFor(this.#store, { layer, pull: null }, { installation: null, replace });
    this.#arm();
    return this.#show(connection);
  }

  /** `false` if the layer had no source. */
  remove(layer: string, callId: string): boolean {
    return this.#receipts.once(callId, () => this.#disconnect(layer));
  }

  #disconnect(layer: string): boolean {
    this.#copies.removeLayer(layer);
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

  /** Gives the layers that it concerns. */
  changed({ forge, repository, installation, branch, pull }: BranchChange): string[] {
    const layers = this.#store
      .connections()
      .filter((each) => each.forge === forge && each.repository.toLowerCase() === repository.toLowerCase())
      // A pull request that has moved to another branch may have a comment to take back.
      .filter((each) => each.branch === branch || (pull !== null && this.#store.comment(each, pull)))
      .map(({ layer }) => layer);
    for (const layer of layers) askFor(this.#store, { layer, pull }, { installation, replace: false });
    this.#arm();
    return layers;
  }

  /** One step a wake, since the limits on subrequests and CPU are those of a wake. */
  override async alarm(): Promise<void> {
    const job = nextJob(this.#store, Date.now());
    if (job && job.due_at <= Date.now())
      await advanceJob({ env: this.env, store: this.#store, copies: this.#copies }, job);
    this.#alarm.fired();
    this.#arm();
  }

  #arm(): void {
    this.#alarm.armBy(nextJob(this.#store, Date.now())?.due_at ?? null);
  }

  #show({ id, page, own_version, ...shown }: Connection): LayerSource {
    const job = this.#store.job({ layer: shown.layer, pull: null });
    const isDeployed = job?.step.name === "status" || job?.step.name === "watch";
    return { ...shown, deploying: job !== undefined && (!isDeployed || job.asked > job.answered) };
  }
}
