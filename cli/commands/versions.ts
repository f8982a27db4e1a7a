import { Command } from "commander";
import { oneLine } from "../../schema/text.ts";
import { layerOption, parseLayer } from "../catalog/layer.ts";
import { clientFromEnv } from "../client.ts";
import { table, timeCell } from "../columns.ts";
import { parseCount } from "../flag-values.ts";
import { readPages } from "../pages.ts";
import { print, printJson, say } from "../terminal.ts";

export const versionsCommand: Command = new Command("versions")
  .description("list the versions of a layer of the catalog, newest first")
  .addOption(layerOption())
  .option("--limit <count>", "how many to list", parseCount, 20)
  .option("--json", "print JSON")
  .action(async ({ layer, limit, json }: { layer: string; limit: number; json?: boolean }) => {
    const client = clientFromEnv();
    const { items, last } = await readPages(
      limit,
      (page) => client.versions(parseLayer(layer), page),
      (page) => page.versions,
    );
    const list = { ...last, versions: items };
    if (json) return printJson(list);
    if (list.versions.length === 0) return say(`Nothing was ever deployed to ${list.layer}`);
    const rows = list.versions.map(({ number, layer_version, commit, restores, created_by, created_at }, position) => [
      String(number),
      layer_version,
      commit?.slice(0, 12) ?? "-",
      timeCell(created_at),
      oneLine(created_by),
      [position === 0 && "current", restores && `rollback to ${restores}`].filter(Boolean).join(", "),
    ]);
    print(table([["NUMBER", "HASH", "COMMIT", "WHEN", "BY", ""], ...rows]).join("\n"));
    if (list.next_cursor) say("There are older versions: raise --limit");
  });
