// The flags with which `retry`, `answer` and `revise` change a swarm's budget.
import { Option } from "commander";
import type { Budget } from "../schema/swarm/plan.ts";
import { parseCount, parseDollars } from "./flag-values.ts";

export interface BudgetFlags {
  budget?: number;
  budgetTokens?: number;
}

export const BUDGET_OPTION: Option = new Option(
  "--budget <usd>",
  "set the swarm's budget to this many dollars in all, including what it has spent",
).argParser(parseDollars);
export const BUDGET_TOKENS_OPTION: Option = new Option(
  "--budget-tokens <count>",
  "set the swarm's budget to this many tokens in all, including what it has used",
).argParser(parseCount);

export function changesBudget(flags: BudgetFlags): boolean {
  return flags.budget !== undefined || flags.budgetTokens !== undefined;
}

/** The server replaces the budget whole, which would lift the limit that was not named. */
export function newBudget(old: Budget | null, flags: BudgetFlags): Budget | undefined {
  if (!changesBudget(flags)) return undefined;
  return { usd: flags.budget ?? old?.usd ?? null, tokens: flags.budgetTokens ?? old?.tokens ?? null };
}
