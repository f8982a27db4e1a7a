import { Command } from "commander";
import { parseInRange } from "../flag-values.ts";
import { FOLLOW_HELP, type SteerFlags, steer } from "../run/steer.ts";

const parseHold = (given: string): number => parseInRange(given, "a number", 0, Number.MAX_SAFE_INTEGER);

function decisionCommand(decision: "approve" | "reject", description: string, done: string): Command {
  return new Command(decision)
    .description(description)
    .argument("<swarm>", "the swarm's id")
    .argument("<subtask>", "the id of a subtask with `approval: true`, or `plan` for the planner's plan")
    .option("--hold <number>", "refuse if what waits was redone since its `waiting_for.hold` was this", parseHold)
    .option("-f, --follow", FOLLOW_HELP)
    .option("--json", "print the swarm as JSON", false)
    .action((given: string, subtask: string, flags: SteerFlags & { hold?: number }) =>
      steer(
        given,
        flags,
        (client, id) => client[decision](id, subtask, { hold: flags.hold }),
        ({ status }) => `${done} ${subtask}. The swarm is ${status}`,
      ),
    );
}

export const approveCommand: Command = decisionCommand(
  "approve",
  "start a subtask or a plan that waits for approval",
  "Approved",
);
export const rejectCommand: Command = decisionCommand(
  "reject",
  "cancel a subtask that waits for approval, and all that depends on it",
  "Rejected",
);
