// `swarmdex deploy-worker`, which `npm run deploy` runs: see docs/deploying.md. No secret is printed, or passed as an argument.
import path from "node:path";
import pRetry from "p-retry";
import type { Client } from "../../client/client.ts";
import { ApiError } from "../../client/errors.ts";
import { describeDeploy, hasFailed } from "../../formats/folder/report.ts";
import { messageOf } from "../../schema/text.ts";
import { type DeployOptions, deployDirectory } from "../catalog/deploy-directory.ts";
import { clientFromEnv } from "../client.ts";
import { noneFailed } from "../doctor/finding.ts";
import { printFindings } from "../doctor/print-findings.ts";
import { maySmokeTest, SMOKE_TOKEN, smokeTest } from "../doctor/smoke/smoke.ts";
import { packageFile } from "../package-files.ts";
import { print, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import { migrate, provideDatabase, provideNamespace, secretNames, upload } from "./cloudflare.ts";
import { readConfig, withIds } from "./config.ts";
import { givenSettings } from "./settings.ts";
import { existingToken, inCi, keep, newAdminToken, provideRunnerToken } from "./tokens.ts";
import { isStillSpreading, waitForWorker } from "./wait.ts";
import { interrupted, WRANGLER } from "./wrangler.ts";

export interface DeployWorkerFlags {
  name?: string;
  url?: string;
  location?: string;
  replaceToken?: boolean;
  replaceAgents?: boolean;
  state: string;
  wait: number;
  smoke: boolean;
}

const quoted = (word: string): string => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** One answer does not mean that a new address or token has reached all of Cloudflare. */
async function deployAgents(client: Client, tokenIsNew: boolean, { replaceAgents }: DeployWorkerFlags): Promise<void> {
  say(`Deploying agents/ to ${client.url}`);
  const mayPass = (error: Error): boolean =>
    isStillSpreading(error, tokenIsNew) || (error instanceof ApiError && error.status >= 500);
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
  if (report.outcome === "withheld") say("For this command, --replace is spelt --replace-agents");
  if (hasFailed(report)) process.exitCode = 1;
}

async function printRunnerCommand(client: Client, tokenFile: string): Promise<void> {
  const isKept = !inCi && (await provideRunnerToken(client, tokenFile));
  print(`Start a runner${isKept ? "" : ", with a TOKEN from `swarmdex token create runners --scopes runner`"}:`);
  const token = isKept ? `$(cat ${quoted(tokenFile)})` : "TOKEN";
  const command = process.cwd() === packageFile() ? "node bin/swarmdex.js" : "swarmdex";
  const flags = "--repo REPOSITORY_URL --executors claude,command";
  print(`  SWARMDEX_URL=${quoted(client.url)} SWARMDEX_TOKEN=${token} ${command} runner ${flags}`);
  print(
    "`claude` runs agents, in a sandbox. `command` runs a swarm's setup, check, verify and run. With it, whoever may\n" +
      "submit a swarm or deploy a template can run shell commands on that machine, also outside the sandbox.",
  );
}

async function endWithSmokeTest(client: Client): Promise<void> {
  // A token that only deploys agents is enough for the rest, as in CI.
  if (!maySmokeTest(await client.whoami())) return say(`The smoke test is skipped. It takes ${SMOKE_TOKEN}`);
  const findings = await smokeTest(client, interrupted);
  printFindings(findings);
  if (noneFailed(findings)) return;
  throw new UserError("The Worker is deployed, but its smoke test failed. `swarmdex doctor --smoke` repeats the test");
}

export async function deployWorker(flags: DeployWorkerFlags): Promise<void> {
  const settings = givenSettings();
  const config = await readConfig(flags.name);
  say(`Asking Cloudflare through ${WRANGLER}, which npx fetches if it is not here`);
  const secrets = await secretNames(config);
  if (secrets.includes("SWARMDEX_LOCAL")) {
    throw new UserError(
      `A hosted Worker must not have SWARMDEX_LOCAL: npx ${WRANGLER} secret delete SWARMDEX_LOCAL --name ${config.name}`,
    );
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

  const provided = withIds(config, { database, namespace: await provideNamespace(config) });
  await migrate(provided);
  const address = await upload(provided, { ...settings, ...(newToken && { SWARMDEX_TOKEN: newToken }) });
  if (keepsToken && hasToken) await keep(adminFile, token);
  if (keepsToken) say(`The admin token is in ${adminFile}. Cloudflare cannot show it again`);
  if (address) say(`The Worker is live at ${address}`);

  const url = flags.url ?? address;
  if (!url) throw new UserError("The Worker is deployed, but not on workers.dev. Give its address with --url");
  const client = clientFromEnv({ SWARMDEX_URL: url, SWARMDEX_TOKEN: token });
  await waitForWorker(client, newToken !== undefined, flags.wait).catch((error: unknown) => {
    const tokenPlace = keepsToken
      ? `The admin token is kept in ${adminFile}`
      : "The admin token is as you gave or kept it";
    throw new UserError(
      `The Worker is deployed, but ${url} does not answer yet: ${messageOf(error)}\n` +
        `${tokenPlace}. To finish, deploy again from here later${flags.replaceToken ? ", without --replace-token" : ""}`,
    );
  });
  await deployAgents(client, newToken !== undefined, flags);
  print(`\nDashboard: ${url}/`);
  await printRunnerCommand(client, path.join(flags.state, database, "runner-token"));
  if (flags.smoke) await endWithSmokeTest(client);
}
