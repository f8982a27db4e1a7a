// What a local run does with a confined swarm on a machine that cannot confine.
import { describeObstacle, probeSandbox } from "../../runner/sandbox/probe.ts";
import { confirm, isPersonAtTerminal } from "../read-text.ts";
import { say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

const QUESTION = "Run it unconfined, with your files, your credentials and the network?";

/** False if a sandbox works. True if none does and a person agrees to do without. Otherwise it throws. */
export async function agreesToNoSandbox(interrupted: AbortSignal): Promise<boolean> {
  const obstacle = await probeSandbox();
  if (!obstacle) return false;
  const problem = `This swarm must be confined, and this machine cannot do that. ${describeObstacle(obstacle)}`;
  if (!isPersonAtTerminal()) throw new UserError(problem);
  say(problem);
  if (await confirm(QUESTION, interrupted)) return true;
  throw new UserError("Nothing was run");
}
