// The commands, in the groups that `--help` and the reference show.
import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { agentsCommand } from "./commands/agents.ts";
import { answerCommand, reviseCommand } from "./commands/answer.ts";
import { approveCommand, rejectCommand } from "./commands/approve.ts";
import { cancelCommand } from "./commands/cancel.ts";
import { checkCommand } from "./commands/check.ts";
import { checkoutCommand } from "./commands/checkout.ts";
import { connectCommand } from "./commands/connect.ts";
import { dashboardCommand } from "./commands/dashboard.ts";
import { deliveriesCommand } from "./commands/deliveries.ts";
import { deployCommand } from "./commands/deploy.ts";
import { deployWorkerCommand } from "./commands/deploy-worker.ts";
import { diffCommand } from "./commands/diff.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { initCommand } from "./commands/init.ts";
import { installHookCommand, postReceiveCommand } from "./commands/install-hook.ts";
import { layersCommand } from "./commands/layers.ts";
import { logsCommand } from "./commands/logs.ts";
import { planCommand } from "./commands/plan.ts";
import { pruneCommand } from "./commands/prune.ts";
import { pullCommand } from "./commands/pull.ts";
import { resumeCommand } from "./commands/resume.ts";
import { retryCommand } from "./commands/retry.ts";
import { rollbackCommand } from "./commands/rollback.ts";
import { runCommand } from "./commands/run.ts";
import { runnerCommand } from "./commands/runner.ts";
import { runnersCommand } from "./commands/runners.ts";
import { serveCommand } from "./commands/serve.ts";
import { skillsCommand } from "./commands/skills.ts";
import { spendCommand } from "./commands/spend.ts";
import { statusCommand } from "./commands/status.ts";
import { tokenCommand } from "./commands/token.ts";
import { triggerCommand } from "./commands/trigger.ts";
import { versionsCommand } from "./commands/versions.ts";

// Every command's file loads at each start, so each imports what is heavy inside its action.
export const program = new Command("swarmdex").description(manifest.description).version(manifest.version);
const groups = {
  "Start:": [initCommand, runCommand, doctorCommand],
  "Swarms:": [
    statusCommand,
    dashboardCommand,
    logsCommand,
    diffCommand,
    checkoutCommand,
    planCommand,
    approveCommand,
    rejectCommand,
    answerCommand,
    reviseCommand,
    cancelCommand,
    retryCommand,
    resumeCommand,
    spendCommand,
  ],
  "Agents and templates:": [
    agentsCommand,
    skillsCommand,
    checkCommand,
    connectCommand,
    deployCommand,
    layersCommand,
    versionsCommand,
    rollbackCommand,
    pullCommand,
    installHookCommand,
  ],
  "Triggers:": [triggerCommand, deliveriesCommand],
  "Server and runners:": [serveCommand, deployWorkerCommand, tokenCommand, runnerCommand, runnersCommand, pruneCommand],
};
for (const [heading, commands] of Object.entries(groups)) {
  for (const command of commands) program.addCommand(command.helpGroup(heading));
}
program.addCommand(postReceiveCommand, { hidden: true });
program.commandsGroup("Help:").helpCommand("help [command]", "show a command's arguments and options");
program.configureHelp({ subcommandTerm: (command) => command.name() });
program.addHelpText(
  "after",
  "\nSWARMDEX_URL and SWARMDEX_TOKEN name the server. Without them, swarms run and are kept on this machine.",
);
