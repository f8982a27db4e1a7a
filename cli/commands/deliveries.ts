import { Command } from "commander";
import { stringifyAsWritten } from "../../schema/exact-json.ts";
import { describeKeptEvents, type TriggerDelivery } from "../../schema/templates/deliveries.ts";
import { oneLine, withVisibleControls } from "../../schema/text.ts";
import { clientFromEnv } from "../client.ts";
import { table, timeCell } from "../columns.ts";
import { parseCount } from "../flag-values.ts";
import { readPages } from "../pages.ts";
import { print, printJson, say } from "../terminal.ts";

/** A row for each template and handler that the delivery reached. */
function rowsOf(delivery: TriggerDelivery): string[][] {
  const { id, received_at, event, action, requester, replay_of, pending, reason, outcomes, effects } = delivery;
  const head = [
    replay_of ? `${id} (replay of ${replay_of})` : id,
    timeCell(received_at),
    action ? `${event}.${action}` : event,
    requester,
  ];
  const tails = outcomes.map((each) => [each.template, each.status, [each.swarm, each.reason].join(" ")]);
  tails.push(...effects.map((each) => [`(${each.handler})`, each.status, each.reason]));
  if (tails.length === 0) tails.push(["-", pending ? "pending" : "ignored", reason ?? ""]);
  return tails.map((tail, position) => [...head.map((cell) => (position ? "" : cell)), ...tail].map(oneLine));
}

function printTable(deliveries: TriggerDelivery[]): void {
  print(table([["ID", "WHEN", "EVENT", "BY", "TEMPLATE", "OUTCOME", ""], ...deliveries.flatMap(rowsOf)]).join("\n"));
}

export const deliveriesCommand: Command = new Command("deliveries").description(
  "see the webhooks and scheduled events that arrived, and what each started",
);

deliveriesCommand
  .command("list", { isDefault: true })
  .description("list deliveries, newest first")
  .option("--limit <count>", "how many to list", parseCount, 20)
  .option("--json", "print JSON")
  .action(async ({ limit, json }: { limit: number; json?: boolean }) => {
    const client = clientFromEnv();
    const { items, last } = await readPages(
      limit,
      (page) => client.deliveries(page),
      (page) => page.deliveries,
    );
    const list = { ...last, deliveries: items };
    if (json) return printJson(list);
    if (list.kept > 0) {
      say(describeKeptEvents(list.kept));
    }
    if (list.deliveries.length === 0) return say("Nothing has come yet. A request with a bad signature is not listed");
    printTable(list.deliveries);
    if (list.next_cursor) say("There are older deliveries: raise --limit");
  });

deliveriesCommand
  .command("show")
  .description("show one delivery")
  .argument("<id>", "the delivery's id, from `swarmdex deliveries list`")
  .option("--payload", "print only its payload, which `trigger test` reads")
  .option("--json", "print JSON, with the payload")
  .action(async (id: string, { payload, json }: { payload?: boolean; json?: boolean }) => {
    const delivery = await clientFromEnv().delivery(id);
    if (!payload && !json) return printTable([delivery]);
    // Not `printJson`, which would change a number such as 3.10.
    print(withVisibleControls(stringifyAsWritten(payload ? delivery.payload : delivery, 2)));
  });

deliveriesCommand
  .command("replay")
  .description("offer a delivery to the templates that are deployed now")
  .argument("<id>", "the delivery's id, from `swarmdex deliveries list`")
  .option("--again", "also start the templates that it has started already; repeating the command starts no more")
  .option("--project <name>", "offer it to this project's templates instead of its own project's")
  .option("--json", "print JSON")
  .action(async (id: string, { again, project, json }: { again?: boolean; project?: string; json?: boolean }) => {
    const delivery = await clientFromEnv().replay(id, { again, project });
    if (json) return printJson(delivery);
    printTable([delivery]);
    if (delivery.outcomes.some(({ status }) => status === "repeat")) {
      say(`A repeat starts nothing. To start it anew: swarmdex deliveries replay ${delivery.id} --again`);
    }
  });
