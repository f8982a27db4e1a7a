import { stringify } from "yaml";
import { z } from "zod";
import type { Client } from "../../client/client.ts";
import { CONTROLS, printJson } from "../terminal.ts";
import { UserError } from "../user-error.ts";

/** Not the plan's own schema, which would write out every default. */
const savedPlanSchema = z.looseObject({ subtasks: z.array(z.unknown()) });
type SavedPlan = z.infer<typeof savedPlanSchema>;

export async function fetchPlan(client: Client, id: string): Promise<SavedPlan> {
  const answer = await client.request("GET", `/v1/swarms/${encodeURIComponent(id)}/plan`, { schema: savedPlanSchema });
  const { subtasks, ...settings } = answer;
  if (subtasks.length > 0) return { ...settings, subtasks };
  const { status, reason } = await client.swarm(id);
  throw new UserError(
    status === "running" ? `Swarm ${id} has no plan yet` : `Swarm ${id} ended without a plan: ${reason ?? status}`,
  );
}

export function printPlan(plan: SavedPlan, json: boolean): void {
  if (json) {
    printJson(plan);
    return;
  }
  // A planner wrote these texts. As YAML escapes they cannot steer a terminal, and still read back the same.
  const plain = stringify(plan, { lineWidth: 0 });
  const text = plain.match(CONTROLS)
    ? stringify(plan, { lineWidth: 0, defaultKeyType: "PLAIN", defaultStringType: "QUOTE_DOUBLE" })
    : plain;
  process.stdout.write(text.replace(CONTROLS, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`));
}
