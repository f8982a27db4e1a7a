// The flags that give attempts something of this machine's, which `runner` and a local `run` share.
import { Option } from "commander";
import { addNames, addText } from "./flag-values.ts";

export interface ProvisionFlags {
  passEnv?: string[];
  copy?: string[];
}

export function provisionOptions(): Option[] {
  const copyHelp = "a file, such as .env, to copy into each worktree and never commit; repeatable";
  return [
    new Option("--pass-env <name>", "a variable that attempts get too; repeatable").argParser(addNames),
    new Option("--copy <file[=path]>", copyHelp).argParser(addText),
  ];
}
