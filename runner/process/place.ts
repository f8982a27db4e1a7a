// Where an attempt's processes run. Its setup, command, check, verify and agent program all start through one place, so
// confining them takes another place and no change to any executor.
import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { type ProcessExit, type ProcessOptions, runProcess } from "./process.ts";
import { endProcessesIn } from "./process-tree.ts";

/** The folders that an attempt's processes need. Each has the same path inside a place as outside it. */
export interface AttemptFolders {
  /** The attempt's own, and writable. It outlasts the place. */
  scratchDir: string;
  /** Its worktree, and that worktree's repository. */
  writable: readonly string[];
  /** The objects that a worktree borrows, a checkout that is shared with other attempts, and the files of skills. */
  readable: readonly string[];
  /** Where a sandbox keeps its home and its /tmp, if they are to outlast it. */
  privateRoot?: string;
}

/** What one program needs beyond the attempt's folders. A place that confines nothing has granted it all already. */
export interface Access {
  /** Files and folders, such as the program's own installation. */
  readable?: readonly string[];
  writable?: readonly string[];
  /** As `HOST[:PORT]`, reached through the proxy. */
  hosts?: readonly string[];
  /** It needs no network at all, which makes it quicker to start. */
  offline?: boolean;
  /** It starts a sandbox of its own inside this one. */
  nests?: boolean;
  /** It gets the home and /tmp that another place keeps there. No other process that has them may be running. */
  privateRoot?: string | undefined;
}

export interface PlacedProcess extends ProcessOptions {
  access?: Access;
}

export interface Place {
  /** Whether it keeps its processes from the rest of the machine. */
  readonly confines: boolean;
  /** Where on the host its processes' home is, if they have one of their own. */
  readonly privateHome?: string;
  /** Where on the host a file is, if it is in the home or the /tmp that are kept in `privateRoot`. */
  locatePrivate?(privateRoot: string, file: string): string | null;
  /** Resolves once the program and all that it started are gone. Rejects only if it cannot be started. */
  run(options: PlacedProcess): Promise<ProcessExit>;
  /** Answers HTTP requests from the processes that start after this. Gives the origin at which they reach it. */
  serve(listener: RequestListener): Promise<string>;
  /** Ends whatever still runs, and frees what the place holds. */
  close(): Promise<void>;
}

export interface PlaceOptions {
  /** The swarm is confined. Such work gets a sandbox, unless the runner's owner said that the machine is one. */
  confined: boolean;
  /** The attempt's log, which hears of what the place refuses. */
  log(text: string): void;
}

export type OpenPlace = (folders: AttemptFolders, options: PlaceOptions) => Promise<Place>;

/** All that it takes to start a process for an attempt. */
export interface ProcessContext {
  place: Place;
  /** A worktree, a shared checkout, or an empty folder if the swarm has no repository. */
  directory: string;
  /** The attempt's own folder, for files that must not be committed. */
  scratchDir: string;
  /** The whole environment of the child: the minimal one, the executor's `variables` and the subtask's `env`. */
  env: Record<string, string>;
  /** Aborted on cancel and on timeout. Stop the child and still return what it spent. */
  signal: AbortSignal;
  /** Appends to the attempt's log as it is: end lines with "\n". */
  log(text: string): void;
}

/** The runner's own machine, with the rights of the runner's user. It confines nothing. */
export async function openHostPlace({ scratchDir, writable }: AttemptFolders): Promise<Place> {
  const servers: Server[] = [];
  return {
    confines: false,
    run: runProcess,
    serve: async (listener) => {
      const server = createServer(listener).listen(0, "127.0.0.1");
      servers.push(server);
      await once(server, "listening");
      return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    },
    close: async () => {
      // Those in a shared checkout are ended when it is removed, since other attempts may still be reading it.
      await endProcessesIn(scratchDir, ...writable);
      for (const server of servers) server.close().closeAllConnections();
    },
  };
}
