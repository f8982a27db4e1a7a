import { Command } from "commander";
import { parseCount } from "../flag-values.ts";
import { type LogOptions, showLogs } from "../inspect/logs.ts";
import { withSwarm } from "../reach/find.ts";

export const logsCommand: Command = new Command("logs")
  .description("print or follow a subtask's log")
  .argument("<swarm>", "the swarm's id")
  .argument("<subtask>", "a subtask's id, or a git step: resolve, integrate (which runs `verify`) or publish")
  .option("-f, --follow", "keep printing until the subtask ends, including any later attempts")
  .option("--attempt <number>", "print only this attempt's log (default: the latest)", parseCount)
  .option("--json", "print the logs as JSON, at the end")
  .action((given: string, task: string, options: LogOptions) =>
    withSwarm(given, "read", (swarm) => showLogs(swarm, task, options)),
  );
