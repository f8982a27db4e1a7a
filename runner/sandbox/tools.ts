// Which files are the machine's tools. Of an installation in a home folder, only the parts that hold programs count.
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { followLinks, isWithin } from "../paths.ts";

export interface Tools {
  readable: string[];
  /** Files of credentials that may lie among them. */
  hidden: string[];
  /** Tell version managers where they are. */
  variables: Record<string, string>;
}

export const SYSTEM_FOLDERS = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"],
  ...["/nix/store", "/home/linuxbrew/.linuxbrew", "/var/lib/ca-certificates", "/var/cache/fontconfig"],
  // Runtimes size their threads and heaps by these.
  ...["/sys/devices/system/cpu", "/sys/fs/cgroup"],
];

const LIKE_PYENV = ["bin", "libexec", "shims", "versions", "version", "plugins"];

/** Each is in the folder that `variable` names, or else in `folder` of the home. */
const VERSION_MANAGERS = [
  { variable: "NVM_DIR", folder: ".nvm", parts: ["nvm.sh", "nvm-exec", "alias", "versions"] },
  { variable: "FNM_DIR", folder: ".local/share/fnm", parts: ["fnm", "aliases", "node-versions"] },
  { variable: "VOLTA_HOME", folder: ".volta", parts: ["bin", "tools", "layout.v3", "layout.v4"] },
  { variable: "ASDF_DATA_DIR", folder: ".asdf", parts: ["bin", "lib", "shims", "installs", "plugins"] },
  { variable: "MISE_DATA_DIR", folder: ".local/share/mise", parts: ["shims", "installs", "plugins"] },
  { variable: "PYENV_ROOT", folder: ".pyenv", parts: [...LIKE_PYENV, "pyenv.d"] },
  { variable: "RBENV_ROOT", folder: ".rbenv", parts: [...LIKE_PYENV, "rbenv.d"] },
  { variable: "RUSTUP_HOME", folder: ".rustup", parts: ["toolchains", "settings.toml"] },
];

/** What programs in `bin` look for beside it. Not `etc` or `share`, where settings and data are kept. */
const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
const PROGRAM_FOLDER = /\/(?:s?bin|shims)$/;
/** The runner itself runs these in the sandbox, so they are shown from whatever folder of the PATH has them. */
const OWN_PROGRAMS = ["bash", "socat", "git", "git-lfs"];
const NAMED_BY_VARIABLES = ["JAVA_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

/** `env` is the runner's own: a swarm's variables must not choose what it may read. */
export function findTools(env: NodeJS.ProcessEnv): Tools {
  const home = env.HOME ?? homedir();
  const onPath = (env.PATH ?? "")
    .split(":")
    .filter(path.isAbsolute)
    .map((folder) => path.resolve(folder));
  const folders = onPath.filter((folder) => PROGRAM_FOLDER.test(folder));
  const own = OWN_PROGRAMS.flatMap((name) => onPath.map((folder) => path.join(folder, name)).find(existsSync) ?? []);
  const programs = [
    process.execPath,
    ...own.filter((file) => !SYSTEM_FOLDERS.some((folder) => isWithin(file, folder))),
    ...folders.filter((folder) => !isSystem(folder)).flatMap(linkedPrograms),
  ];
  const installations = [...folders, ...programs.map(path.dirname)].flatMap(partsOfInstallation);
  const managers = VERSION_MANAGERS.flatMap(({ variable, folder, parts }) => {
    const root = env[variable] || path.join(home, folder);
    return parts.map((part) => path.join(root, part));
  });
  const named = NAMED_BY_VARIABLES.flatMap((name) => env[name] || []);
  const readable = [
    ...folders,
    ...programs,
    ...installations,
    ...managers,
    path.join(home, ".tool-versions"),
    ...named,
  ];

  const cargoHome = env.CARGO_HOME || path.join(home, ".cargo");
  const nodes = [...folders.map(path.dirname), ...managers.flatMap(installedVersions)];
  const hidden = [
    ...["credentials", "credentials.toml"].map((name) => path.join(cargoHome, name)),
    ...nodes.map((prefix) => path.join(prefix, "etc/npmrc")),
  ];
  const variables = VERSION_MANAGERS.flatMap(({ variable }) => (env[variable] ? [[variable, env[variable]]] : []));
  return {
    readable: [...new Set(readable)].filter(path.isAbsolute),
    hidden,
    variables: Object.fromEntries(variables),
  };
}

function isSystem(file: string): boolean {
  const real = followLinks(file)?.real ?? file;
  return SYSTEM_FOLDERS.some((folder) => isWithin(real, folder));
}

/** A folder that is missing, or is not this user's to list, has none. */
function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => path.join(folder, name));
  } catch {
    return [];
  }
}

/** Where the links in a folder lead, as pipx's and mise's do. A link to a folder is no program. */
function linkedPrograms(folder: string): string[] {
  return entriesOf(folder).flatMap((file) => {
    const found = followLinks(file);
    return found?.links.length && !followLinks(`${file}/`) ? found.real : [];
  });
}

function partsOfInstallation(folder: string): string[] {
  const real = followLinks(folder)?.real;
  if (!real || path.basename(real) !== "bin") return [];
  return [real, ...BESIDE_BIN.map((part) => path.join(path.dirname(real), part))];
}

/** The folders in which managers install Node, each of which may have npm settings of its own. */
function installedVersions(part: string): string[] {
  const versions = ["", "node", "nodejs", "image/node"].flatMap((tool) => entriesOf(path.join(part, tool)));
  return versions.flatMap((version) => [version, path.join(version, "installation")]);
}
