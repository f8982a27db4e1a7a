import { Command, InvalidArgumentError } from "commander";
import { BUDGET_OPTION, BUDGET_TOKENS_OPTION } from "../budget-flags.ts";
import { addNames } from "../flag-values.ts";
import { FOLLOW_HELP, type SteerFlags, steer } from "../run/steer.ts";

interface Flags extends SteerFlags {
  skip?: string[];
  skipUnfinished?: boolean;
  redo?: string[];
  after?: Map<string, string[]>;
  note?: Map<string, string>;
}

function addNote(given: string, earlier = new Map<string, string>()): Map<string, string> {
  const [, id, text] = /^([\w.-]+)=(.+)$/s.exec(given) ?? [];
  if (!id || !text) throw new InvalidArgumentError("Expected SUBTASK=TEXT.");
  return earlier.set(id, earlier.has(id) ? `${earlier.get(id)}\n\n${text}` : text);
}

function addDependencies(given: string, earlier = new Map<string, string[]>()): Map<string, string[]> {
  const [, id, list = ""] = /^([\w.-]+)=(.*)$/s.exec(given) ?? [];
  if (!id || addNames(list).length === 0) throw new InvalidArgumentError("Expected SUBTASK=SUBTASK,SUBTASK.");
  return earlier.set(id, addNames(list, earlier.get(id)));
}

/** An unset variable leaves a blank, which must not turn into a plain retry. */
function addSubtasks(given: string, earlier: string[] = []): string[] {
  if (addNames(given).length === 0) throw new InvalidArgumentError("Name a subtask, or leave the option out.");
  return addNames(given, earlier);
}

function retry(given: string, flags: Flags): Promise<void> {
  const request = {
    skip: flags.skip,
    skip_unfinished: flags.skipUnfinished,
    redo: flags.redo,
    after: flags.after && Object.fromEntries(flags.after),
    notes: flags.note && Object.fromEntries(flags.note),
  };
  return steer(given, flags, (client, id, budget) => client.retry(id, { ...request, budget }));
}

export const retryCommand: Command = new Command("retry")
  .description("run again what did not complete, and redo or skip subtasks")
  .argument("<swarm>", "the swarm's id")
  .option("--skip <subtasks>", "go on without these subtasks, separated by commas", addSubtasks)
  .option("--skip-unfinished", "go on without every subtask that ended without completing")
  .option(
    "--redo <subtasks>",
    "run these subtasks again from the start, even if they completed; separated by commas",
    addSubtasks,
  )
  .option(
    "--after <subtask=subtasks>",
    "redo a subtask, starting from the work of other subtasks, as in b=a; repeatable",
    addDependencies,
  )
  .option("--note <subtask=text>", "redo a subtask with this text added to its instruction; repeatable", addNote)
  .addOption(BUDGET_OPTION)
  .addOption(BUDGET_TOKENS_OPTION)
  .option("-f, --follow", FOLLOW_HELP)
  .option("--json", "print the swarm as JSON", false)
  .action(retry);
