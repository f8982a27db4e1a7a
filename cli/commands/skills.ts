import { Command } from "commander";
import type { ListedSkill } from "../../schema/catalog/catalog.ts";
import { summarize } from "../../schema/catalog/summary.ts";
import { LIMITS } from "../../schema/limits.ts";
import { describeLayer, type ListOptions, sayUnknownLayers, searchFor, withListOptions } from "../catalog/listing.ts";
import { clientFromEnv } from "../client.ts";
import { table } from "../columns.ts";
import { print, printJson, say } from "../terminal.ts";

interface Options extends ListOptions {
  json?: boolean;
}

async function list(words: string[], options: Options): Promise<void> {
  const q = words.join(" ").trim();
  const { query, limit } = searchFor(q, options);
  const client = clientFromEnv();
  let page = await client.skills({ ...query, limit: Math.min(limit, LIMITS.pageSize) });
  const { skills, version } = page;
  while (page.next_cursor && skills.length < limit) {
    const room = Math.min(limit - skills.length, LIMITS.pageSize);
    page = await client.skills({ ...query, version, cursor: page.next_cursor, limit: room });
    skills.push(...page.skills);
  }
  await sayUnknownLayers(client, query);
  if (options.json) return printJson({ ...page, skills });
  if (skills.length === 0) return say(q ? `No skill matches "${q}"` : "The catalog has no skills");
  print(table([["NAME", "LAYER", "FILES", "SUMMARY"], ...skills.map(toRow)]).join("\n"));
  if (page.next_cursor) say("There are more: raise --limit");
}

function toRow(skill: ListedSkill): string[] {
  const mark = skill.disable_model_invocation ? "(not for agents) " : "";
  return [skill.name, describeLayer(skill), String(skill.file_count), mark + summarize(skill.description, 80)];
}

export const skillsCommand: Command = withListOptions(new Command("skills"))
  .description("list the catalog's skills, or search them")
  .argument("[query...]", "words, or a task to find a skill for")
  .option("--json", "print JSON")
  .action(list);
