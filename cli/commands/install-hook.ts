import { Command } from "commander";
import type { HookTarget } from "../catalog/hook/install.ts";
import { layerOption } from "../catalog/layer.ts";

function withTarget(command: Command): Command {
  return command
    .option("--branch <branch>", "the branch to deploy", "main")
    .option("--path <path>", "the folder in it that holds the agents; . for all of it", "agents")
    .addOption(layerOption())
    .option("--strict", "publish nothing if a file is refused");
}

export const installHookCommand: Command = withTarget(new Command("install-hook"))
  .description("make each push to a bare repository deploy its agents")
  .argument("<bare-repo>", "the repository's folder")
  .option("--json", "print what was installed as JSON")
  .action(async (repository: string, target: HookTarget & { json?: boolean }) => {
    const { installHook } = await import("../catalog/hook/install.ts");
    await installHook(repository, target);
  });

/** Installed hooks call this, so its name and flags must keep working. */
export const postReceiveCommand: Command = withTarget(new Command("post-receive")).action(
  async (target: HookTarget) => {
    const { receivePush } = await import("../catalog/hook/receive.ts");
    await receivePush(target);
  },
);
