export interface RunnerOptions {
  serverUrl: string;
  token: string;
  name: string;
  dir: string;
  /** 0 takes any free port. Without one, the runner dials out. */
  listenPort?: number | undefined;
  /** The address to bind: 127.0.0.1 unless given. */
  listenHost?: string | undefined;
  publicUrl?: string | undefined;
  repos: readonly string[];
  executors: readonly string[];
  capacity: number;
  labels?: readonly string[] | undefined;
  pool?: string | undefined;
  /** The values of executors' own flags, by the flag as it is typed. */
  executorFlags?: Readonly<Record<string, string | undefined>> | undefined;
  /** Takes subtasks whose limits it cannot enforce and fails them, since no other runner will come for them. */
  isOnlyRunner?: boolean | undefined;
  /** The id of the one swarm that it works for. It turns down every other's work. */
  onlySwarm?: string | undefined;
  /** Entries of the form `[EXECUTOR:]TIER=ID`. */
  models?: readonly string[] | undefined;
  /** Names of the runner's variables that children get as well. */
  passEnv?: readonly string[] | undefined;
  /** Files, such as `.env`, to copy into each worktree, as `FILE` or `FILE=PATH`. They are never committed. */
  copyFiles?: readonly string[] | undefined;
  /** The owner says that this machine is itself the sandbox, so nothing is confined further. */
  noSandbox?: boolean | undefined;
  /** What confined work may reach besides the model and the package registries, as `HOST[:PORT]`. */
  allowHosts?: readonly string[] | undefined;
  /** What confined work may read besides the system's tools. */
  allowRead?: readonly string[] | undefined;
  log(line: string): void;
}

export interface Runner {
  port: number | null;
  /** Rejects if the server refuses the runner. */
  registered: Promise<void>;
  /** Resolves once the runner has stopped. Rejects if that is because it was refused, replaced or removed. */
  closed: Promise<void>;
  /** Takes no new work, lets running attempts finish, then stops. */
  drain(): Promise<void>;
  /** Interrupts running attempts, pushes what they left, reports, then stops. */
  stop(): Promise<void>;
}
