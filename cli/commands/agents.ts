import { Command } from "commander";
import type { Client } from "../../client/client.ts";
import { summarize } from "../../schema/catalog/summary.ts";
import { formatCost } from "../../schema/format.ts";
import { formatCount } from "../../schema/limits.ts";
import type { UsageTotals } from "../../schema/swarm/agent-usage.ts";
import {
  describeLayer,
  type ListOptions,
  readCatalog,
  sayUnknownLayers,
  searchFor,
  withListOptions,
} from "../catalog/listing.ts";
import { clientFromEnv } from "../client.ts";
import { table } from "../columns.ts";
import { parseCount, parseText } from "../flag-values.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

interface Options extends ListOptions {
  usage?: boolean;
  versions?: string;
  days?: number;
  json?: boolean;
}

type Figures = Omit<UsageTotals, "name">;

const USAGE_HEADING = ["RUNS", "FAILURES", "COST", "LAST USED"];
const UNUSED: Figures = { runs: 0, failures: 0, cost_usd: null, last_used_at: null };

async function list(words: string[], options: Options): Promise<void> {
  const q = words.join(" ").trim();
  if (options.versions !== undefined) {
    if (q) throw new UserError("Give a query or --versions, not both. A name of several words needs quotes");
    return printVersions(clientFromEnv(), options.versions, options);
  }
  const { query, limit } = searchFor(q, options);
  const client = clientFromEnv();
  const { items: agents, last } = await readCatalog(
    limit,
    (page) => client.agents({ ...query, ...page }),
    (page) => page.agents,
  );
  await sayUnknownLayers(client, query);
  const usage = options.usage || options.days ? await usageByName(client, options.days) : null;
  const usageOf = (name: string): Figures => usage?.get(name) ?? UNUSED;
  if (options.json) {
    const shown = usage ? agents.map((agent) => ({ ...agent, usage: usageOf(agent.name) })) : agents;
    return printJson({ ...last, agents: shown });
  }
  if (agents.length === 0) return say(`No agent matches "${q}"`);
  const heading = ["NAME", "LAYER", ...(usage ? USAGE_HEADING : ["SUMMARY"])];
  const rows = agents.map((agent) => [
    agent.name,
    describeLayer(agent),
    ...(usage ? usageCells(usageOf(agent.name)) : [summarize(agent.description, 80)]),
  ]);
  print(table([heading, ...rows]).join("\n"));
  if (last.next_cursor) say("There are more: raise --limit");
}

async function usageByName(client: Client, days: number | undefined): Promise<Map<string, Figures>> {
  const { agents } = await client.usage({ days });
  return new Map(agents.map(({ name, ...figures }) => [name, figures]));
}

function usageCells({ runs, failures, cost_usd, last_used_at }: Figures): string[] {
  const cost = cost_usd === null ? "-" : formatCost(cost_usd);
  return [formatCount(runs), formatCount(failures), cost, last_used_at?.slice(0, 10) ?? "-"];
}

async function printVersions(client: Client, name: string, { days, json }: Options): Promise<void> {
  const usage = await client.agentUsage(name, { days });
  if (json) return printJson(usage);
  if (usage.versions.length === 0) return say(`No agent named "${name}" has run since ${usage.since.slice(0, 10)}`);
  const rows = usage.versions.map((each) => [
    each.prompt_hash?.slice(0, 12) ?? "-",
    each.layer ?? "-",
    ...usageCells(each),
  ]);
  print(table([["PROMPT", "LAYER", ...USAGE_HEADING], ...rows]).join("\n"));
}

export const agentsCommand: Command = withListOptions(new Command("agents"))
  .description("list the catalog's agents, or search them")
  .argument("[query...]", "words, or a task to find an agent for")
  .option("--usage", "show runs, failures, cost and last use in place of the summary")
  .option("--versions <name>", "show the usage of each version of this agent's prompt", parseText)
  .option("--days <count>", "count usage over this many days (default: 30)", parseCount)
  .option("--json", "print JSON")
  .action(list);
