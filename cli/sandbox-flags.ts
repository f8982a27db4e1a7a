// The flags about the sandbox, which `runner` and a local `run` share.
import path from "node:path";
import { InvalidArgumentError, Option } from "commander";
import type { RunnerOptions } from "../runner/options.ts";
import { parseAllowedHost } from "../runner/sandbox/network/hosts.ts";
import { addText } from "./flag-values.ts";

export interface SandboxFlags {
  /** False with `--no-sandbox`. */
  sandbox: boolean;
  allowHost?: string[];
  allowRead?: string[];
}

export type SandboxSettings = Pick<RunnerOptions, "noSandbox" | "allowHosts" | "allowRead">;

function addHost(value: string, earlier: string[] = []): string[] {
  try {
    parseAllowedHost(value);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
  return [...earlier, value];
}

export function sandboxOptions(): Option[] {
  return [
    new Option("--no-sandbox", "confine nothing: this machine, such as a container, is itself the sandbox"),
    new Option("--allow-host <host[:port]>", "a host that confined work may reach; repeatable").argParser(addHost),
    new Option("--allow-read <path>", "a file or folder that confined work may read; repeatable").argParser(addText),
  ];
}

export function sandboxSettings({ sandbox, allowHost, allowRead }: SandboxFlags): SandboxSettings {
  return { noSandbox: !sandbox, allowHosts: allowHost, allowRead: allowRead?.map((each) => path.resolve(each)) };
}
