// Turns what executors say of their own flags into options of a command, and reads the values back.
import path from "node:path";
import { type Command, Option } from "commander";
import { type ExecutorFlags, programFlag } from "../runner/executors/definition.ts";
import { AGENT_EXECUTORS } from "../runner/executors/registry.ts";
import { UserError } from "./user-error.ts";

/** One option for each agent program's path. `verb` is what the command does with the program. */
export function programOptions(verb: string): Option[] {
  return AGENT_EXECUTORS.map((executor) => {
    const description = `the ${executor.title} to ${verb}, if not the one on the PATH`;
    return new Option(`${programFlag(executor)} <path>`, description);
  });
}

/** The options that executors take besides their program's path. */
export function executorOptions(): Option[] {
  const flags = AGENT_EXECUTORS.flatMap((executor) => executor.flags);
  return flags.map(({ flag, valueName, description }) => new Option(`${flag} <${valueName}>`, description));
}

export function readExecutorFlags(command: Command, options: readonly Option[]): ExecutorFlags {
  return Object.fromEntries(options.map((option) => [option.long, command.getOptionValue(option.attributeName())]));
}

/** For a local run: the given flags of its one executor, with files by their absolute paths. Another's is refused. */
export function flagsOfExecutor(name: string, given: ExecutorFlags): Record<string, string> {
  const values: Record<string, string> = {};
  for (const executor of AGENT_EXECUTORS) {
    for (const { flag, valueName } of executor.flags) {
      const value = given[flag];
      if (value === undefined) continue;
      if (executor.name !== name) throw new UserError(`${flag} is for --executor ${executor.name}`);
      values[flag] = valueName === "file" ? path.resolve(value) : value;
    }
  }
  return values;
}
