// `answer` and `revise`: a person's words start a subtask's next round.
import { Command } from "commander";
import { awaitsAnswer } from "../../schema/swarm/wording.ts";
import { BUDGET_OPTION, BUDGET_TOKENS_OPTION } from "../budget-flags.ts";
import { parseCount } from "../flag-values.ts";
import { withSwarm } from "../reach/find.ts";
import { readPipedText, readTypedText } from "../read-text.ts";
import { describeQuestion } from "../run/questions.ts";
import { FOLLOW_HELP, type SteerFlags, steer } from "../run/steer.ts";
import { say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

type Verb = "answer" | "revise";

interface Flags extends SteerFlags {
  round?: number;
}

interface Feedback {
  text: string;
  round?: number;
}

/** It names the round that was shown, since another may begin while the person types. */
async function askOnTerminal(verb: Verb, swarmId: string, id: string): Promise<Feedback> {
  const subtask = await withSwarm(swarmId, "read", (swarm) => swarm.client.subtask(swarm.id, id));
  const { round } = subtask;
  if (verb === "revise") return { text: await readTypedText(`What should change in ${id}`), round };
  if (!awaitsAnswer(subtask)) throw new UserError(`${id} has no open question: it is ${subtask.status}`);
  say(describeQuestion(subtask));
  return { text: await readTypedText("Your answer"), round };
}

function feedbackCommand(verb: Verb, description: string): Command {
  async function send(swarmId: string, id: string, given: string | undefined, flags: Flags): Promise<void> {
    async function readFeedback(): Promise<Feedback> {
      if (given !== undefined && given !== "-") return { text: given };
      return process.stdin.isTTY ? askOnTerminal(verb, swarmId, id) : { text: await readPipedText() };
    }
    const { text, round } = await readFeedback();
    if (text.trim() === "") throw new UserError("The text is blank. Give it as the last argument, or on stdin");
    await steer(swarmId, flags, (client, swarm, budget) =>
      client[verb](swarm, id, text.trim(), { round: flags.round ?? round, budget }),
    );
  }

  return new Command(verb)
    .description(description)
    .argument("<swarm>", "the swarm's id")
    .argument("<subtask>", "the subtask's id")
    .argument("[text]", "what to tell its agent; read from stdin if it is - or left out")
    .option("--round <number>", "refuse if the subtask is no longer in this round", parseCount)
    .addOption(BUDGET_OPTION)
    .addOption(BUDGET_TOKENS_OPTION)
    .option("-f, --follow", FOLLOW_HELP)
    .option("--json", "print the swarm as JSON", false)
    .action(send);
}

export const answerCommand: Command = feedbackCommand("answer", "answer a subtask's question");
export const reviseCommand: Command = feedbackCommand(
  "revise",
  "send a subtask back with your feedback, keeping its work so far",
);
