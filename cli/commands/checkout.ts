import { Command } from "commander";
import { parseCount } from "../flag-values.ts";
import type { CheckoutOptions } from "../inspect/checkout.ts";
import { print, printJson, say } from "../terminal.ts";

export const checkoutCommand: Command = new Command("checkout")
  .description("check out a swarm's or a subtask's work in a new folder")
  .argument("<swarm|ref>", "the swarm's id, or a ref under refs/swarmdex/, which needs no server")
  .argument("[subtask]", "a subtask's id (default: the swarm's merge, even one that failed `verify`)")
  .option("--attempt <number>", "which attempt (default: the latest)", parseCount)
  .option("--dir <dir>", "the folder to make (default: a temporary one)")
  .option("--repo <url>", "where to fetch from: a URL, a path or a remote's name (default: the swarm's repository)")
  .option("--json", "print the folder, the ref and the commit as JSON")
  .action(async (target: string, task: string | undefined, options: CheckoutOptions & { json?: boolean }) => {
    const { checkOutWork } = await import("../inspect/checkout.ts");
    const made = await checkOutWork(target, task, options);
    say(`Checked out ${made.ref} at ${made.commit.slice(0, 12)}. Delete the folder when you are done`);
    if (options.json) printJson(made);
    else print(made.path);
  });
