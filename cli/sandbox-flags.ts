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
    new Option(
      "--no-sandbox",
      "run agents and commands without the sandbox, with all your files and credentials; for a machine that is itself isolated, such as a container",
    ),
    new Option("--allow-host <host[:port]>", "let work in the sandbox reach this host; repeatable").argParser(addHost),
    new Option("--allow-read <path>", "let work in the sandbox read this file or folder; repeatable").argParser(
      addText,
    ),
  ];
}

export function sandboxSettings({ sandbox, allowHost, allowRead }: SandboxFlags): SandboxSettings {
  return { noSandbox: !sandbox, allowHosts: allowHost, allowRead: allowRead?.map((each) => path.resolve(each)) };
}
