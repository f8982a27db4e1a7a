// `npm run deploy`: see docs/deploying.md. No secret is printed, or passed as an argument.
import path from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import pRetry from "p-retry";
import type { Client } from "../../client/client.ts";
import { ApiError, UnreachableError } from "../../client/errors.ts";
import { describeDeploy, hasFailed } from "../../formats/folder/report.ts";
import { messageOf } from "../../schema/text.ts";
import { type DeployOptions, deployDirectory } from "../catalog/deploy-directory.ts";
import { clientFromEnv } from "../client.ts";
import { packageFile } from "../package-files.ts";
import { print, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import { D1_LOCATIONS, migrate, provideDatabase, provideNamespace, secretNames, upload } from "./cloudflare.ts";
import { readConfig, withIds } from "./config.ts";
import { givenSettings } from "./settings.ts";
import { existingToken, inCi, keep, newAdminToken, provideRunnerToken } from "./tokens.ts";
import { interrupted } from "./wrangler.ts";

interface Flags {
  url?: string;
  location?: string;
  replaceToken?: boolean;
  replaceAgents?: boolean;
  state: string;
}

const quoted = (word: string): string => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function parseUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text.replace(/\/+$/, "");
  throw new InvalidArgumentError("Expected an address such as https://swarm.example.com.");
}

/** A new address or token takes a while to reach all of Cloudflare. */
async function deployAgents(client: Client, tokenIsNew: boolean, { replaceAgents }: Flags): Promise<void> {
  say(`Deploying agents/ to ${client.url}`);
  const mayPass = (error: Error): boolean =>
    error instanceof ApiError
      ? error.code === null || error.status >= 500 || (error.status === 401 && tokenIsNew)
      : error instanceof UnreachableError;
  const options: DeployOptions = {
    layer: "project",
    seed: replaceAgents ? "always" : "if_unused",
    replace: replaceAgents,
  };
  const report = await pRetry(() => deployDirectory(client, packageFile("agents"), options), {
    retries: 15,
    maxTimeout: 10_000,
    signal: interrupted,
    shouldRetry: ({ error }) => {
      if (mayPass(error)) say(`Waiting for the Worker: ${error.message}`);
      return mayPass(error);
    },
  }).catch((error: unknown) => {
    if (error instanceof ApiError && error.code === "layer_in_use") return null;
    const hint =
      error instanceof ApiError && error.status === 401 ? ". Check SWARMDEX_TOKEN, or use --replace-token" : "";
    throw new UserError(`The Worker is deployed, but agents/ is not: ${messageOf(error)}${hint}`);
  });
  if (!report) return say("The project layer holds your own agents, and stays. --replace-agents puts agents/ there");
  for (const line of describeDeploy(report)) say(line);
  if (report.outcome === "withheld") say("For `npm run deploy`, --replace is spelt --replace-agents");
  if (hasFailed(report)) process.exitCode = 1;
}

async function printRunnerCommand(client: Client, tokenFile: string): Promise<void> {
  const isKept = !inCi && (await provideRunnerToken(client, tokenFile));
  print(`Start a runner${isKept ? "" : ", with a TOKEN from `swarmdex token create runners --scopes runner`"}:`);
  const token = isKept ? `$(cat ${quoted(tokenFile)})` : "TOKEN";
  print(
    `  SWARMDEX_URL=${quoted(client.url)} SWARMDEX_TOKEN=${token} node bin/swarmdex.js runner --repo REPOSITORY_URL`,
  );
}

async function deploy(flags: Flags): Promise<void> {
  const settings = givenSettings();
  const config = readConfig();
  const secrets = await secretNames(config);
  if (secrets.includes("SWARMDEX_LOCAL")) {
    throw new UserError("A hosted Worker must not have SWARMDEX_LOCAL: npx wrangler secret delete SWARMDEX_LOCAL");
  }
  const hasToken = secrets.includes("SWARMDEX_TOKEN");
  const newToken = !hasToken || flags.replaceToken ? newAdminToken(flags.url) : undefined;

  const database = await provideDatabase(config, flags.location);
  // The database's id tells deployments apart, also those of one name in two accounts.
  const adminFile = path.join(flags.state, database, "admin-token");
  const token = newToken ?? (await existingToken(adminFile));
  const keepsToken = newToken !== undefined && !inCi;
  // A first token is kept before an upload whose answer may be lost. A working one is replaced only afterwards.
  if (keepsToken && !hasToken) await keep(adminFile, token);

  const address = await withIds(config, { database, namespace: await provideNamespace(config) }, async (file) => {
    await migrate(file);
    return upload(file, { ...settings, ...(newToken && { SWARMDEX_TOKEN: newToken }) });
  });
  if (keepsToken && hasToken) await keep(adminFile, token);
  if (keepsToken) say(`The admin token is in ${adminFile}. Cloudflare cannot show it again`);
  if (address) say(`The Worker is live at ${address}`);

  const url = flags.url ?? address;
  if (!url) throw new UserError("The Worker is deployed, but not on workers.dev. Give its address with --url");
  const client = clientFromEnv({ SWARMDEX_URL: url, SWARMDEX_TOKEN: token });
  await deployAgents(client, newToken !== undefined, flags);
  print(`\nDashboard: ${url}/`);
  await printRunnerCommand(client, path.join(flags.state, database, "runner-token"));
}

await new Command("npm run deploy --")
  .description("deploy the Worker and agents/ to Cloudflare, with the SWARMDEX_* variables as its settings")
  .option("--url <url>", "the Worker's address, if not the one on workers.dev", parseUrl)
  .addOption(new Option("--location <region>", "where to create the D1 database").choices(D1_LOCATIONS))
  .option("--replace-token", "replace the admin token with SWARMDEX_TOKEN, or else with a new one")
  .option(
    "--replace-agents",
    "deploy agents/ even if something else has deployed the project layer, or most of it would go",
  )
  .option("--state <dir>", "folder for the admin and runner tokens", ".swarmdex/cloudflare")
  .action(deploy)
  .parseAsync()
  .catch((error: unknown) => {
    say(`error: ${messageOf(error)}`);
    process.exitCode = 1;
  });
