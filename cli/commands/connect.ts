import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import type { Client } from "../../client/client.ts";
import { type ConnectedSource, describeSource } from "../../schema/catalog/layer-source.ts";
import { FORGE_NAMES, type ForgeName } from "../../schema/forges.ts";
import { layerOption, parseLayer } from "../catalog/layer.ts";
import { clientFromEnv } from "../client.ts";
import { describeConnection, hasFailed } from "../connect/source-lines.ts";
import { parseText } from "../flag-values.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

const POLL_MS = 500;
const LONGEST_WAIT_MS = 120_000;
const CONNECT_FLAGS = ["repo", "forge", "branch", "replace"];

interface ConnectOptions {
  layer: string;
  repo?: string;
  forge?: ForgeName;
  branch?: string;
  replace?: boolean;
  show?: boolean;
  remove?: boolean;
  json?: boolean;
}

async function connect(dir: string | undefined, options: ConnectOptions): Promise<void> {
  const { repo, forge, branch, replace, show, remove, json } = options;
  if (dir !== undefined && (show || remove)) {
    throw new UserError(`--${show ? "show" : "remove"} takes no folder. Name a layer with --layer`);
  }
  const layer = parseLayer(options.layer);
  const client = clientFromEnv();
  if (remove) return disconnect(client, layer, json);
  if (show) return report(await client.layerSource(layer), json);

  const { fillFromCheckout } = await import("../connect/defaults.ts");
  const request = await fillFromCheckout({ repository: repo, branch, path: dir });
  const earlier = (await client.sources()).find((source) => source.layer === layer);
  const connected = await client.connectLayer(layer, { ...request, forge, replace });
  if (earlier && describeSource(earlier) !== describeSource(connected)) {
    say(`note: ${layer} no longer follows ${describeSource(earlier)}`);
  }
  const source = await waitForDeploy(client, connected);
  report(source, json);
  if (!source.last_deploy || hasFailed(source)) process.exitCode = 1;
}

/** The server goes on after the wait is over. */
async function waitForDeploy(client: Client, connected: ConnectedSource): Promise<ConnectedSource> {
  const deadline = Date.now() + LONGEST_WAIT_MS;
  let source = connected;
  while (!source.last_deploy && Date.now() < deadline) {
    await sleep(POLL_MS);
    source = await client.layerSource(source.layer);
  }
  return source;
}

function report(source: ConnectedSource, json: boolean | undefined): void {
  if (json) printJson(source);
  else print(describeConnection(source));
}

async function disconnect(client: Client, layer: string, json: boolean | undefined): Promise<void> {
  const source = await client.layerSource(layer);
  await client.disconnectLayer(layer);
  if (json) printJson(source);
  else print(`${layer} no longer follows ${describeSource(source)}. What it holds stays.`);
}

export const connectCommand: Command = new Command("connect")
  .summary("have each push to a branch deploy a layer")
  .description(
    "have the server deploy a repository's folder of agents, now and on each push. It needs a token with the admin scope",
  )
  .argument("[dir]", "the folder (default: agents, or .claude if only that has agents)", parseText)
  .addOption(layerOption())
  .option("--repo <repository>", "OWNER/NAME or a git URL (default: this checkout's origin)", parseText)
  .addOption(
    new Option("--forge <name>", "the forge that hosts OWNER/NAME, if the server is set up for several").choices(
      FORGE_NAMES,
    ),
  )
  .option("--branch <branch>", "the branch to deploy (default: the repository's default branch)", parseText)
  .option("--replace", "let the first deploy remove most of the layer, or bring back what was rolled back")
  .addOption(
    new Option("--show", "show which repository the layer follows, and its last deploy").conflicts([
      ...CONNECT_FLAGS,
      "remove",
    ]),
  )
  .addOption(
    new Option("--remove", "stop deploying on each push; the layer keeps what it holds").conflicts(CONNECT_FLAGS),
  )
  .option("--json", "print the source as JSON")
  .action(connect);
