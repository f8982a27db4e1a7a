import { Command } from "commander";
import { formatCost } from "../../schema/format.ts";
import { formatCount } from "../../schema/limits.ts";
import { MOST_SPEND_DAYS, type Spend } from "../../schema/swarm/spend.ts";
import { oneLine } from "../../schema/text.ts";
import { table } from "../columns.ts";
import { parseInRange } from "../flag-values.ts";
import { findSwarms } from "../reach/find.ts";
import { print, printJson } from "../terminal.ts";

const parseDays = (text: string): number => parseInRange(text, "a number of days", 1, MOST_SPEND_DAYS);

function amounts({ cost_usd, tokens }: Spend["total"]): string[] {
  return [cost_usd === null ? "unknown" : formatCost(cost_usd), tokens === null ? "unknown" : formatCount(tokens)];
}

async function showSpend({ days, json }: { days: number; json?: boolean }): Promise<void> {
  const spend = await (await findSwarms()).spend(days);
  if (json) return printJson(spend);
  const period = `since ${spend.since.slice(0, 10)}. The daily cap is $${spend.daily_cap_usd}`;
  if (spend.by_day.length === 0) return print(`No spend was reported ${period}`);
  const sections = {
    DAY: spend.by_day,
    AGENT: spend.by_agent,
    TEMPLATE: spend.by_template,
    REQUESTER: spend.by_requester,
  };
  for (const [heading, groups] of Object.entries(sections)) {
    const rows = groups.map((group) => [oneLine(group.name ?? "(none)"), ...amounts(group)]);
    print(`${table([[heading, "COST", "TOKENS"], ...rows]).join("\n")}\n`);
  }
  print(`${amounts(spend.total)[0]} ${period}`);
}

export const spendCommand: Command = new Command("spend")
  .description("show what swarms have cost, by day, agent, template and requester")
  .option("--days <n>", "how many days to add up, counting today, in UTC", parseDays, 30)
  .option("--json", "print JSON")
  .action(showSpend);
