// Prints the token figures of docs/agent-index.md for any folder of agents.

import { openDirectory, readDirectory } from "../cli/catalog/read-directory.ts";
import { tokensIn } from "../cli/catalog/tokenizer.ts";
import { table } from "../cli/columns.ts";
import { print, say } from "../cli/terminal.ts";
import { countLine } from "../formats/folder/index-definitions.ts";
import { readAgain } from "../formats/folder/read-folder.ts";
import { formatCount } from "../schema/limits.ts";
import { messageOf } from "../schema/text.ts";

function measure(dir: string): string[] {
  const agents = readDirectory(dir).definitions.filter((definition) => definition.kind === "agent");
  if (agents.length === 0) throw new Error(`${dir} has no agents`);
  const totals = { prompts: 0, "full index": 0, "short index": 0 };
  for (const agent of agents) {
    const { tokens } = countLine(agent, tokensIn);
    totals.prompts += tokensIn(readAgain(openDirectory(dir), agent).body);
    totals["full index"] += tokens.full;
    totals["short index"] += tokens.short;
  }
  const rows = Object.entries(totals).map(([name, tokens]) => [
    ...[name, formatCount(tokens), (tokens / agents.length).toFixed(1)],
    `${(100 * (1 - tokens / totals.prompts)).toFixed(1)}%`,
  ]);
  return table([[`${agents.length} agents`, "TOKENS", "AN AGENT", "BELOW THE PROMPTS"], ...rows]);
}

try {
  print(measure(process.argv[2] ?? "agents").join("\n"));
} catch (error) {
  say(`error: ${messageOf(error)}`);
  process.exitCode = 1;
}
