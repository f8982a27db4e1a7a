import { Command } from "commander";
import { describeSource, type LayerSource, stateOfSource } from "../../schema/catalog/layer-source.ts";
import type { ListedLayer } from "../../schema/catalog/versions.ts";
import { oneLine } from "../../schema/text.ts";
import { clientFromEnv } from "../client.ts";
import { table, timeCell } from "../columns.ts";
import { print, printJson, say } from "../terminal.ts";

function listLayers(layers: readonly ListedLayer[]): string[] {
  const rows = layers.map(({ layer, number, version, commit, restores, created_by, created_at }) => [
    layer,
    String(number),
    version,
    commit?.slice(0, 12) ?? "-",
    timeCell(created_at),
    oneLine(created_by),
    restores ? `rollback to ${restores}` : "",
  ]);
  return table([["LAYER", "NUMBER", "HASH", "COMMIT", "WHEN", "BY", ""], ...rows]);
}

function listSources(sources: readonly LayerSource[]): string[] {
  const rows = sources.map((source) => [
    source.layer,
    source.forge,
    describeSource(source),
    stateOfSource(source),
    source.last_deploy?.commit?.slice(0, 12) ?? "-",
    source.last_deploy ? timeCell(source.last_deploy.finished_at) : "-",
  ]);
  return table([["LAYER", "FORGE", "SOURCE", "LAST DEPLOY", "COMMIT", "WHEN"], ...rows]);
}

export const layersCommand: Command = new Command("layers")
  .description("list the layers of the catalog, each with its current version and its source")
  .option("--json", "print JSON")
  .action(async ({ json }: { json?: boolean }) => {
    const client = clientFromEnv();
    const [layers, sources] = await Promise.all([client.layers(), client.sources()]);
    if (json) return printJson({ layers, sources });
    if (layers.length > 0) print(listLayers(layers).join("\n"));
    else say("Nothing was ever deployed. `swarmdex connect` or `swarmdex deploy DIR` fills a layer");
    if (sources.length === 0) return;
    print(["", ...listSources(sources)].join("\n"));
    say("`swarmdex connect --show --layer LAYER` has the report of a source's last deploy");
  });
