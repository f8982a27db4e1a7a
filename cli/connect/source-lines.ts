// Puts a layer's source and its last deploy into words.

import { listChanges } from "../../formats/folder/change-lines.ts";
import { isLoopback } from "../../schema/addresses.ts";
import {
  type ConnectedSource,
  describeSource,
  type LayerSource,
  type SourceDeploy,
} from "../../schema/catalog/layer-source.ts";
import { FORGE_TITLES } from "../../schema/forges.ts";
import { oneLine } from "../../schema/text.ts";
import { indent, table, timeCell } from "../columns.ts";

export function describeConnection(source: ConnectedSource): string {
  const { layer, forge, last_deploy, deploying } = source;
  return [
    `${layer} follows ${describeSource(source)} on ${FORGE_TITLES[forge] ?? forge}.`,
    ...(last_deploy ? ["", ...describeDeploy(last_deploy)] : []),
    ...(deploying ? ["", `A deploy is under way. See how it ends with: swarmdex connect --show --layer ${layer}`] : []),
    "",
    ...describeWebhook(source),
  ].join("\n");
}

/** As for `swarmdex deploy`, a refused file counts. */
export function hasFailed({ last_deploy }: LayerSource): boolean {
  if (!last_deploy) return false;
  return ["withheld", "failed"].includes(last_deploy.outcome) || last_deploy.refused.length > 0;
}

function describeDeploy(deploy: SourceDeploy): string[] {
  const { changes, warnings, refused, withheld, omitted, error } = deploy;
  const isLiftable = withheld.some(({ code }) => code === "removes_most" || code === "rolled_back");
  return [
    ...listChanges(changes),
    ...warnings.map(({ path, message }) => oneLine(`${path}: ${message}`)).map((line) => `warning   ${line}`),
    ...refused.map(({ path, message }) => oneLine(`${path}: ${message}`)).map((line) => `refused   ${line}`),
    ...(omitted > 0 ? [`And ${omitted} more changes and remarks, which are not kept`] : []),
    ...withheld.map(({ message }) => `withheld  ${oneLine(message)}`),
    ...(error ? [`failed    ${oneLine(error)}`] : []),
    `${headlineOf(deploy)}, at ${timeCell(deploy.finished_at)}.`,
    ...(isLiftable ? ["To deploy it all the same, connect again with --replace."] : []),
  ];
}

function headlineOf({ outcome, commit, loaded }: SourceDeploy): string {
  const from = commit ? ` from ${commit.slice(0, 12)}` : "";
  if (outcome === "deployed") return `Deployed${from}: ${loaded} loaded`;
  if (outcome === "unchanged") return `No change${from}: ${loaded} loaded`;
  return `Nothing was deployed${from}`;
}

function describeWebhook({ repository, webhook }: ConnectedSource): string[] {
  const { url, secret_setting, has_secret } = webhook;
  const fields = table([
    ["URL", url],
    ["Content type", "application/json"],
    ["Secret", `the server's ${secret_setting}`],
    ["Events", "pushes and pull requests"],
  ]);
  const noSecret = `The server has no ${secret_setting}, so it refuses every push until that is set.`;
  const unreachable =
    "Only a forge on the server's own machine reaches that URL. For another, see `serve --host` and SWARMDEX_PUBLIC_URL.";
  return [
    `For a push to deploy, ${repository} needs this webhook:`,
    indent(fields.join("\n")),
    ...(has_secret ? [] : [noSecret]),
    ...(isLoopback(new URL(url).hostname) ? [unreachable] : []),
  ];
}
