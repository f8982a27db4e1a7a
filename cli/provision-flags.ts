// The flags that give attempts something of this machine's, which `runner` and a local `run` share.
import { Option } from "commander";
import { addNames, addText } from "./flag-values.ts";

export interface ProvisionFlags {
  passEnv?: string[];
  copy?: string[];
}

export function provisionOptions(): Option[] {
  const copyHelp =
    "copy this file, such as .env, into each worktree, at PATH if given; it is never committed; repeatable";
  return [
    new Option("--pass-env <name>", "pass this environment variable on to agents and commands; repeatable").argParser(
      addNames,
    ),
    new Option("--copy <file[=path]>", copyHelp).argParser(addText),
  ];
}
