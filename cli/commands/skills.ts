import { Command } from "commander";
import type { ListedSkill } from "../../schema/catalog/catalog.ts";
import { summarize } from "../../schema/catalog/summary.ts";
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
import { print, printJson, say } from "../terminal.ts";

interface Options extends ListOptions {
  json?: boolean;
}

async function list(words: string[], options: Options): Promise<void> {
  const q = words.join(" ").trim();
  const { query, limit } = searchFor(q, options);
  const client = clientFromEnv();
  const { items: skills, last } = await readCatalog(
    limit,
    (page) => client.skills({ ...query, ...page }),
    (page) => page.skills,
  );
  await sayUnknownLayers(client, query);
  if (options.json) return printJson({ ...last, skills });
  if (skills.length === 0) return say(q ? `No skill matches "${q}"` : "The catalog has no skills");
  print(table([["NAME", "LAYER", "FILES", "SUMMARY"], ...skills.map(toRow)]).join("\n"));
  if (last.next_cursor) say("There are more: raise --limit");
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
