import { Command, InvalidArgumentError, Option } from "commander";
import type { DeployWorkerFlags } from "../cloudflare/deploy.ts";
import { parseCount } from "../flag-values.ts";

/** The regions that `wrangler d1 create --location` takes. */
const D1_LOCATIONS = ["weur", "eeur", "apac", "oc", "wnam", "enam"];

function parseUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text.replace(/\/+$/, "");
  throw new InvalidArgumentError("Expected an address such as https://swarm.example.com.");
}

/** It becomes a part of the workers.dev address. */
function parseWorkerName(text: string): string {
  if (/^[a-z\d]([a-z\d-]{0,52}[a-z\d])?$/.test(text)) return text;
  throw new InvalidArgumentError("Expected up to 54 lower-case letters, digits and dashes, with no dash at an end.");
}

export const deployWorkerCommand: Command = new Command("deploy-worker")
  .summary("put the server on Cloudflare, or upgrade it there")
  .description(
    "deploy the server to Cloudflare as a Worker, or upgrade it there. The SWARMDEX_* variables become its settings",
  )
  .option("--name <name>", "the name of the Worker and of its database (default: swarmdex)", parseWorkerName)
  .option("--url <url>", "the Worker's address, if not the one on workers.dev", parseUrl)
  .addOption(new Option("--location <region>", "where to create the D1 database").choices(D1_LOCATIONS))
  .option("--replace-token", "replace the admin token with SWARMDEX_TOKEN, or else with a new one")
  .option(
    "--replace-agents",
    "deploy the agents that come with swarmdex, even if they replace your own in the project layer",
  )
  .option("--state <dir>", "folder for the admin and runner tokens", ".swarmdex/cloudflare")
  .option("--wait <seconds>", "how long to wait for the Worker's address to answer", parseCount, 900)
  .option("--no-smoke", "do not end with the smoke test")
  .action(async (flags: DeployWorkerFlags) => {
    const { deployWorker } = await import("../cloudflare/deploy.ts");
    await deployWorker(flags);
  });
