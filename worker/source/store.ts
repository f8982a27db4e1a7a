// The source object's connections, jobs and comments, in its storage.
import { newPace, type Pace } from "../forge/report/pace.ts";
import type { Connection, Job, JobKey, PreviewComment } from "./state.ts";

/** No layer's name holds a space. */
const nameOf = ({ layer, pull }: JobKey): string => `${layer} ${pull ?? ""}`;

export class SourceStore {
  constructor(private readonly kv: SyncKvStorage) {}

  connection(layer: string): Connection | undefined {
    return this.kv.get(`connection:${layer}`);
  }

  /** In order of layer. */
  connections(): Connection[] {
    return this.#list("connection:");
  }

  saveConnection(connection: Connection): void {
    this.kv.put(`connection:${connection.layer}`, connection);
  }

  /** With its jobs. Its comments stay, so that connecting it again posts no second ones. */
  removeConnection(layer: string): boolean {
    for (const job of this.#list<Job>(`job:${layer} `)) this.removeJob(job);
    return this.kv.delete(`connection:${layer}`);
  }

  job(key: JobKey): Job | undefined {
    return this.kv.get(`job:${nameOf(key)}`);
  }

  jobs(): Job[] {
    return this.#list("job:");
  }

  saveJob(job: Job): void {
    this.kv.put(`job:${nameOf(job)}`, job);
  }

  removeJob(key: JobKey): void {
    this.kv.delete(`job:${nameOf(key)}`);
  }

  comment(connection: Connection, pull: number): PreviewComment | undefined {
    return this.kv.get(commentKey(connection, pull));
  }

  saveComment(connection: Connection, pull: number, comment: PreviewComment): void {
    this.kv.put(commentKey(connection, pull), comment);
  }

  /** The writes and pauses of one account on a forge. */
  pace(account: string): Pace {
    return this.kv.get(`pace:${account}`) ?? newPace();
  }

  savePace(account: string, pace: Pace): void {
    this.kv.put(`pace:${account}`, pace);
  }

  #list<Value>(prefix: string): Value[] {
    return Array.from(this.kv.list<Value>({ prefix }), ([, value]) => value);
  }
}

function commentKey({ layer, forge, repository }: Connection, pull: number): string {
  return `comment:${layer} ${forge} ${repository.toLowerCase()} ${pull}`;
}
