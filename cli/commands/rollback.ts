import { Command } from "commander";
import { layerOption, parseLayer } from "../catalog/layer.ts";
import { clientFromEnv } from "../client.ts";
import { print, printJson } from "../terminal.ts";

export const rollbackCommand: Command = new Command("rollback")
  .description("go back to an earlier version of a layer")
  .argument("[version]", "a number, hash or commit from `swarmdex versions` (default: one deploy back)")
  .addOption(layerOption())
  .option("--json", "print JSON")
  .action(async (to: string | undefined, options: { layer: string; json?: boolean }) => {
    const answer = await clientFromEnv().rollback(parseLayer(options.layer), to);
    if (options.json) return printJson(answer);
    const { layer, changed, current } = answer;
    if (!changed) return print(`No change: ${layer} already has that content`);
    const commit = current.commit ? ` (commit ${current.commit.slice(0, 12)})` : "";
    print(`Rolled ${layer} back to version ${current.restores}${commit}. The next deploy of something new replaces it`);
  });
