// The smoke test's deploy: one agent goes to a scratch layer, and is read back as any reader would.
import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import pRetry from "p-retry";
import { describeDeploy, hasFailed } from "../../../formats/folder/report.ts";
import { deployDirectory } from "../../catalog/deploy-directory.ts";
import { layersToRead } from "../../catalog/layer.ts";
import { type Finding, ok } from "../finding.ts";
import { SCRATCH_NAME, type Scratch } from "./scratch.ts";

export const SCRATCH_LAYER = `user:${SCRATCH_NAME}`;

/** KV can take a minute to show a write in another data centre. */
const READ_WAIT_MS = 90_000;

const promptOf = (id: string): string => `This agent was deployed by the smoke test ${id}, and does no work.`;

async function replaceLayer({ client }: Scratch, folder: string): Promise<void> {
  const report = await deployDirectory(client, folder, { layer: SCRATCH_LAYER, allowEmpty: true, replace: true });
  if (hasFailed(report)) throw new Error(describeDeploy(report).join(" "));
}

export async function deployScratchLayer(scratch: Scratch): Promise<Finding> {
  const [full, empty] = [path.join(scratch.dir, "agents"), path.join(scratch.dir, "empty")];
  await Promise.all([mkdir(full), mkdir(empty)]);
  const header = `---\nname: ${SCRATCH_NAME}\ndescription: Left by a smoke test. Do not use it.\n---\n`;
  await writeFile(path.join(full, `${SCRATCH_NAME}.md`), header + promptOf(scratch.id));
  // Noted first, since a deploy whose answer is lost may have been made.
  scratch.cleanups.push({
    leftover: `The layer ${SCRATCH_LAYER} may still hold an agent`,
    run: () => replaceLayer(scratch, empty),
  });
  await replaceLayer(scratch, full);
  return ok("deploy", `Deployed an agent to ${SCRATCH_LAYER}`);
}

export async function readScratchLayer({ client, id, interrupted }: Scratch): Promise<Finding> {
  const layers = layersToRead(SCRATCH_LAYER);
  const read = async (): Promise<void> => {
    const index = await client.index({ ...layers, q: SCRATCH_NAME });
    if (!index.includes(SCRATCH_NAME)) throw new Error("The index lacks the agent that was deployed");
    const prompt = await client.prompt(SCRATCH_NAME, layers);
    if (prompt.trim() !== promptOf(id)) throw new Error("The agent's prompt is not the one that was deployed");
  };
  const retries = Number.POSITIVE_INFINITY;
  await pRetry(read, { retries, maxTimeout: 5000, maxRetryTime: READ_WAIT_MS, signal: interrupted });
  return ok("read", "The index lists it, and its prompt is the one that was deployed");
}
