import { afterAll, expect, test } from "vitest";
import { newPool, task } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

test("swarms that change at once, and so share writes to D1, each answer and are each recorded", async () => {
  const pool = newPool();
  async function cancelTwice(name) {
    const { id } = await server.submit({ name, pool, subtasks: [task("a"), task("b", "a")] });
    for (const action of ["cancel", "retry", "cancel"]) {
      await server.expectStatus(200, "POST", `/v1/swarms/${id}/${action}`, {});
    }
    return id;
  }
  const names = Array.from({ length: 30 }, (_, index) => `swarm ${index}`);
  const ids = await Promise.all(names.map(cancelTwice));
  const recorded = async () => (await server.get("/v1/swarms?status=cancelled")).swarms.map(({ name }) => name).sort();
  await expect.poll(recorded).toEqual(names.toSorted());
  for (const id of ids) {
    const { subtasks } = await server.get(`/v1/subtasks?swarm=${id}`);
    expect(subtasks.map(({ status }) => status)).toEqual(["cancelled", "cancelled"]);
  }
});
