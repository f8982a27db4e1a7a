// The reference of commands and flags, from the same definitions as `--help`.
import { type Command, Help } from "commander";
import { program } from "../../cli/program.ts";
import { code, table } from "./markdown.ts";

const help = new Help();

export function commandBlocks(): string[] {
  const byGroup = new Map<string, Command[]>();
  for (const command of subcommandsOf(program)) {
    const group = command.helpGroup().replace(":", "");
    byGroup.set(group, [...(byGroup.get(group) ?? []), command]);
  }
  return [...byGroup].flatMap(([group, commands]) => [`## ${group}`, ...commands.flatMap(describeCommand)]);
}

function subcommandsOf(command: Command): Command[] {
  return help.visibleCommands(command).filter((each) => each.name() !== "help");
}

function describeCommand(command: Command): string[] {
  const subcommands = subcommandsOf(command);
  const rows = rowsOf(command);
  const usage = help.commandUsage(command).replace(" [options]", "");
  const name = command.parent === program ? command.name() : `${command.parent?.name()} ${command.name()}`;
  return [
    `### ${name}`,
    `${code(usage)}: ${command.description()}.`,
    ...(rows.length > 0 ? [table(["Argument or flag", "Meaning"], rows)] : []),
    ...subcommands.flatMap(describeCommand),
  ];
}

function rowsOf(command: Command): string[][] {
  // The page's introduction says once what these two do.
  const options = help.visibleOptions(command).filter(({ long }) => long !== "--help" && long !== "--json");
  return [
    ...help.visibleArguments(command).map((each) => [code(each.name()), help.argumentDescription(each)]),
    ...options.map((each) => [
      code(each.flags),
      help.optionDescription(each).replace(/ \(default: (?:false|\[\])\)/, ""),
    ]),
  ];
}
