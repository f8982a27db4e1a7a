import { once } from "node:events";
import { Command } from "commander";
import { signInLink } from "../../schema/sign-in-link.ts";
import { clientFromEnv, usesServer } from "../client.ts";
import { parsePort } from "../flag-values.ts";
import { watchInterrupts } from "../interrupt.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

interface DashboardFlags {
  port?: number;
  json?: boolean;
}

function showLink(url: string, { json }: DashboardFlags): void {
  if (json) printJson({ url });
  else print(url);
}

async function linkToServer(flags: DashboardFlags): Promise<void> {
  if (flags.port !== undefined) throw new UserError("--port is for local runs, and SWARMDEX_URL names a server");
  const client = clientFromEnv();
  const { name, scopes } = await client.whoami();
  say(`This link signs in as "${name}" (${scopes.join(", ")}). It holds the token, so keep it to yourself:`);
  showLink(signInLink(client.url, client.token), flags);
}

async function serveLocalRuns(flags: DashboardFlags): Promise<void> {
  const interruption = once(watchInterrupts(), "abort");
  const { startDashboard } = await import("../dashboard/server.ts");
  const dashboard = await startDashboard(flags.port ?? 0);
  say("This repository's local runs are at this link until you press Ctrl-C. Whoever has it can steer them:");
  showLink(signInLink(dashboard.url, dashboard.token), flags);
  await interruption;
  await dashboard.stop();
}

export const dashboardCommand: Command = new Command("dashboard")
  .summary("print a link to the dashboard")
  .description(
    "print a link that signs in to the dashboard. Without a server, serve a dashboard of the local runs until Ctrl-C",
  )
  .option("--port <port>", "for local runs: the port to listen on (default: a free one)", parsePort)
  .option("--json", "print the link as JSON")
  .action((flags: DashboardFlags) => (usesServer() ? linkToServer(flags) : serveLocalRuns(flags)));
