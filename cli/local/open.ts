// Opens a local run for a command, and keeps it open while other commands come and go.
import { z } from "zod";
import { Client } from "../../client/client.ts";
import { swarmSummarySchema } from "../../schema/swarm/swarm.ts";
import { UserError } from "../user-error.ts";
import { makeRunFolder } from "./folders.ts";
import { lockRun } from "./lock.ts";
import { Owner } from "./owner.ts";
import { type RunnerSettings, readRecord } from "./record.ts";
import { type Purpose, type RunServer, reachRun } from "./servers.ts";

/** The server's address changes with its owner, so `OpenRun.fetch` puts the present one in place of this. */
const ANY_ORIGIN = "http://127.0.0.1";

function wasNeverSent(error: unknown): boolean {
  return z.object({ cause: z.object({ code: z.literal("ECONNREFUSED") }) }).safeParse(error).success;
}

export class OpenRun {
  readonly client: Client;
  #server: Promise<RunServer>;
  #wantsWork = false;
  #isClosed = false;
  #fail: (error: unknown) => void = () => {};
  readonly #failed = new Promise<never>((_, reject) => {
    this.#fail = reject;
  });

  constructor(
    readonly dir: string,
    private readonly purpose: Purpose,
    server: RunServer,
  ) {
    this.client = new Client(ANY_ORIGIN, server.token, { fetch: (url, init) => this.fetch(url, init) });
    this.#server = Promise.resolve(this.#watch(server));
    this.#failed.catch(() => {});
  }

  /** Sends a request, with the run's token, to whichever server has the run now. Only the path and query count. */
  async fetch(url: string, init: RequestInit = {}): Promise<Response> {
    const { pathname, search } = new URL(url, ANY_ORIGIN);
    const isRead = (init.method ?? "GET") === "GET";
    const server = await this.#current();
    const headers = new Headers(init.headers);
    headers.set("authorization", `Bearer ${server.token}`);
    try {
      const response = await fetch(server.url + pathname + search, { ...init, headers });
      // A command's answer is the swarm, and is recorded before anyone hears of it.
      if (server instanceof Owner && !isRead && response.ok && pathname.startsWith("/v1/swarms")) {
        const { data } = swarmSummarySchema.safeParse(await response.clone().json());
        if (data) server.note(data);
      }
      return response;
    } catch (error) {
      if (server.isCurrent() || !(isRead || wasNeverSent(error))) throw error;
      return this.fetch(url, init);
    }
  }

  /**
   * Sets the run going, with the runner that it began with. If another command owns the run, that one's runner works,
   * and this command takes over should it leave. `settings` is for a new run.
   */
  async work(settings?: RunnerSettings): Promise<void> {
    if (this.purpose === "read") throw new Error("The run was opened only to be read");
    this.#wantsWork = true;
    const server = await this.#current();
    if (server instanceof Owner) await server.work(settings);
  }

  /** Waits for `task`, but rejects if the server or the runner ends first. */
  whileUp<Result>(task: Promise<Result>): Promise<Result> {
    return Promise.race([task, this.#failed]);
  }

  /** An owner interrupts what still runs, saves it, and frees the run. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await (await this.#server.catch(() => null))?.close();
  }

  #current(): Promise<RunServer> {
    if (this.#isClosed) return Promise.reject(new UserError("The run has been closed"));
    this.#server = this.#server.then((server) => (server.isCurrent() ? server : this.#replace(server)));
    this.#server.catch(this.#fail);
    return this.#server;
  }

  async #replace(outdated: RunServer): Promise<RunServer> {
    await outdated.close();
    const server = this.#watch(await reachRun(this.dir, this.purpose));
    if (this.#wantsWork && server instanceof Owner) await server.work().catch(this.#fail);
    return server;
  }

  #watch(server: RunServer): RunServer {
    if (!(server instanceof Owner)) return server;
    void server.ended
      .then(() => {
        if (this.#isClosed) return;
        const id = readRecord(this.dir)?.swarm?.id;
        const nextStep = id ? `. To go on: swarmdex resume ${id}` : "";
        this.#fail(new UserError(`The local server or runner ended before the swarm did${nextStep}`));
      })
      .catch(this.#fail);
    return server;
  }
}

/**
 * To `read` never sets work going, and keeps no other command from the run. To `change` starts no runner until
 * `work()`, so a command that is refused runs nothing. The caller closes it.
 */
export async function openRun({ dir }: { dir: string }, purpose: Purpose): Promise<OpenRun> {
  return new OpenRun(dir, purpose, await reachRun(dir, purpose));
}

/** A run with an empty server. If it is closed before a swarm is submitted, nothing of it stays. */
export async function createRun(cwd: string = process.cwd()): Promise<OpenRun> {
  const dir = await makeRunFolder(cwd);
  const release = lockRun(dir, "own");
  if (!release) throw new UserError(`Another swarmdex command is using ${dir}`);
  return new OpenRun(dir, "change", await Owner.start(dir, release));
}
