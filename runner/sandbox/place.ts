// The place of confined work: each process runs under bubblewrap, and sees the system's tools and its attempt's folders.
import { mkdir, mkdtemp } from "node:fs/promises";
import path from "node:path";
import { removeFolder } from "../directory.ts";
import { isWithin, realPathOf } from "../paths.ts";
import type { Access, AttemptFolders, Place, PlacedProcess, PlaceOptions } from "../process/place.ts";
import type { ProcessExit } from "../process/process.ts";
import { runInBubblewrap } from "./bubblewrap.ts";
import { FileView } from "./file-view.ts";
import type { Machine } from "./machine.ts";
import { carryMiseVersions } from "./mise.ts";
import { openNetwork } from "./network/network.ts";
import { variablesInside } from "./variables.ts";

interface PrivateFolders {
  home: string;
  temporary: string;
}

function privateFoldersIn(root: string): PrivateFolders {
  return { home: path.join(root, "home"), temporary: path.join(root, "tmp") };
}

async function makePrivateFolders(root: string): Promise<PrivateFolders> {
  const folders = privateFoldersIn(root);
  await Promise.all([folders.home, folders.temporary].map((folder) => mkdir(folder, { recursive: true, mode: 0o700 })));
  return folders;
}

function locatePrivate(machine: Machine, root: string, file: string): string | null {
  const { home, temporary } = privateFoldersIn(root);
  // The home comes first, since it may lie in /tmp.
  const mounts = [
    { source: home, target: realPathOf(machine.home) },
    { source: temporary, target: realPathOf("/tmp") },
  ];
  const mount = mounts.find(({ target }) => isWithin(file, target));
  return mount ? path.join(mount.source, path.relative(mount.target, file)) : null;
}

/** Processes that follow one another share a home and a /tmp. One that starts beside another gets empty ones. */
export async function openSandbox(machine: Machine, folders: AttemptFolders, { log }: PlaceOptions): Promise<Place> {
  const protectedFiles = await machine.protectedFiles();
  // Beside the attempt's own folder. Inside it, a process could swap one of these for a link to any other.
  const own = await mkdtemp(`${folders.scratchDir}-sandbox-`);
  const lasting = await makePrivateFolders(folders.privateRoot ?? own);
  const home = { source: lasting.home, target: machine.home };
  const networkFolder = path.join(own, "network");
  await mkdir(networkFolder);
  await carryMiseVersions(home);
  const { allowHosts, passEnv } = machine;
  const network = await openNetwork({ folder: networkFolder, home, allowHosts, passEnv, log });
  const closing = new AbortController();
  const running = new Set<Promise<ProcessExit>>();

  function viewFor({ readable = [], writable = [] }: Access, privateFolders: PrivateFolders): FileView {
    const view = new FileView();
    view.show("readable", [...machine.readable, ...network.certificates]);
    view.hide(protectedFiles);
    view.show("writable", [folders.scratchDir, ...folders.writable]);
    view.show("readable", [...folders.readable, ...readable]);
    view.show("writable", writable);
    view.hide(machine.hidden);
    view.place("private", privateFolders.temporary, "/tmp");
    view.place("private", privateFolders.home, machine.home);
    return view;
  }

  async function privateFoldersFor({ privateRoot }: Access): Promise<PrivateFolders> {
    if (privateRoot) return makePrivateFolders(privateRoot);
    // A process that still runs could put a link on the way to a mount point, just as bubblewrap gets there.
    return running.size === 0 ? lasting : makePrivateFolders(await mkdtemp(`${own}/beside-`));
  }

  async function start({ access = {}, ...options }: PlacedProcess): Promise<ProcessExit> {
    const view = viewFor(access, await privateFoldersFor(access));
    const inside = variablesInside({ ...machine.variables, ...options.env }, view, machine.home);
    const connection = await network.connect(access, options.env);
    for (const { source, target } of connection.mounts) view.place("readable", source, target);

    const variables = Object.entries({ ...inside, ...connection.variables });
    const env = Object.fromEntries(variables.filter((entry): entry is [string, string] => entry[1] !== undefined));
    const signal = AbortSignal.any([options.signal, closing.signal]);
    return runInBubblewrap(
      { ...options, env, signal },
      { files: view.toArguments(), bridges: connection.bridges, nests: access.nests },
    );
  }

  return {
    confines: true,
    privateHome: home.source,
    locatePrivate: (root, file) => locatePrivate(machine, root, file),
    run(options) {
      const exit = start(options).finally(() => running.delete(exit));
      running.add(exit);
      return exit;
    },
    serve: (listener) => network.serve(listener),
    async close() {
      closing.abort();
      await Promise.allSettled(running);
      await network.close();
      await removeFolder(own);
    },
  };
}
