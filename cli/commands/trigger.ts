import { readFile } from "node:fs/promises";
import { Command, Option } from "commander";
import { parseJsonAsWritten } from "../../schema/exact-json.ts";
import { FORGE_NAMES, type ForgeName } from "../../schema/forges.ts";
import { destinationOf } from "../../schema/swarm/source.ts";
import type { Payload, Trial } from "../../schema/templates/deliveries.ts";
import { messageOf, oneLine } from "../../schema/text.ts";
import { clientFromEnv } from "../client.ts";
import { indent, table } from "../columns.ts";
import { parseText } from "../flag-values.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

interface Flags {
  forge: ForgeName;
  event?: string;
  webhook?: string;
  schedule?: string;
  project?: string;
  json?: boolean;
}

async function readPayload(file: string): Promise<Payload> {
  try {
    // The server refuses a payload that is not an object.
    return parseJsonAsWritten(new TextDecoder().decode(await readFile(file))) as Payload;
  } catch (error) {
    throw new UserError(`Cannot read ${file} as JSON in UTF-8: ${messageOf(error)}`);
  }
}

function show({ template, reason, start }: Trial["templates"][number]): void {
  if (!start) {
    print(`${template}: would not start. ${reason}`);
    return;
  }
  const { name, subtasks, warnings } = start.preview;
  const facts = { repo: start.plan.repo, concurrency: start.concurrency, report: destinationOf(start.source)?.target };
  const lines = Object.entries(facts).flatMap(([key, value]) => (value ? [`${key}: ${JSON.stringify(value)}`] : []));
  const rows = subtasks.map(({ id, stage, agent, placement }) => [id, String(stage), agent ?? "(command)", placement]);
  print(`${template}: would start "${oneLine(name)}"`);
  print(indent([...lines, ...table([["SUBTASK", "STAGE", "AGENT", "PLACEMENT"], ...rows])].join("\n")));
  for (const warning of warnings) say(`warning: ${warning}`);
}

function triggerOf({ event, forge, webhook }: Flags): ForgeName | "webhook" | "schedule" {
  if (event) return forge;
  return webhook ? "webhook" : "schedule";
}

async function test(file: string | undefined, flags: Flags): Promise<void> {
  const { event, webhook, schedule, project, json } = flags;
  const name = event ?? webhook ?? schedule;
  if (!name) throw new UserError("Say how it came: --event issue_comment, --webhook TEMPLATE or --schedule TEMPLATE");
  if (!file && !schedule) throw new UserError("Name the file that holds the payload");
  const payload = file ? await readPayload(file) : { scheduled_at: new Date().toISOString() };
  const trial = await clientFromEnv().testTrigger({ trigger: triggerOf(flags), event: name, project, payload });
  if (!trial.templates.some(({ start }) => start)) process.exitCode = 1;
  if (json) return printJson(trial);
  if (trial.reason) print(`Nothing would start. ${trial.reason}`);
  trial.templates.forEach(show);
}

export const triggerCommand: Command = new Command("trigger").description("try out the deployed templates' triggers");

triggerCommand
  .command("test")
  .description(
    "show which swarms an event would start, and why others would not. It starts nothing, and exits 1 if no swarm would start",
  )
  .argument("[file]", "a JSON file with the event's payload; not needed with --schedule")
  .addOption(
    new Option("--event <name>", "treat the payload as this event of a forge, such as issue_comment").conflicts([
      "webhook",
      "schedule",
    ]),
  )
  .addOption(new Option("--forge <name>", "the forge that sent the event").choices(FORGE_NAMES).default("github"))
  .addOption(
    new Option("--webhook <template>", "treat the payload as sent to this template's webhook").conflicts("schedule"),
  )
  .option("--schedule <template>", "try a scheduled start of this template")
  .option("--project <name>", "the project whose templates are tried", parseText)
  .option("--json", "print JSON, with each whole plan")
  .action(test);
