// Compiled and run inside a project that has installed the package.
import { createSubTask, type PlanInput, planSchema, type Swarm } from "swarmdex";
import { ApiError, Client } from "swarmdex/client";
import schema from "swarmdex/swarm.schema.json" with { type: "json" };
import { z } from "zod";

// The longest description that the server takes. zod before 4.5 would count each of these characters twice.
const plan: PlanInput = { description: "🐝".repeat(16_384), subtasks: [{ id: "a", run: "make" }] };

/** The program's own zod takes a schema of swarmdex as a part. */
const jobSchema = z.object({ plan: planSchema });

export async function use(url: string, token: string): Promise<unknown> {
  const client = new Client(url, token);
  const swarm: Swarm = await client.submit(plan);
  const { status } = await client.cancel(swarm.id);
  let lastEvent = "";
  for await (const { event } of client.watch(swarm.id)) lastEvent = event.type;
  return {
    status,
    lastEvent,
    refusal: await client.swarm("none").catch((error: unknown) => error instanceof ApiError && error.code),
    steps: createSubTask({ instruction: "Look" }).max_steps,
    parsed: jobSchema.parse({ plan }).plan.subtasks.length,
    faults: jobSchema.safeParse({ plan: { subtasks: 1 } }).error?.issues.map((issue) => issue.path),
    schema: schema.type,
  };
}

/** Each line would compile if its type were `any`, and tsc fails on an expected error that does not come. */
export async function misuse(client: Client): Promise<void> {
  // @ts-expect-error
  await client.submit({ subtask: [] });
  // @ts-expect-error
  (await client.swarm("id")).subtasks[0]?.instructions;
  // @ts-expect-error
  await client.swarms({ status: "done" });
  // @ts-expect-error
  createSubTask({ priority: "high" });
  // @ts-expect-error
  planSchema.parse(plan).advance satisfies number;
}
