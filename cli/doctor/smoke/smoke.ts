// `swarmdex doctor --smoke`: uses a server as a team would, then undoes what it did. See docs/deploying.md.
import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Client } from "../../../client/client.ts";
import { grantsLayer, hasScope, type Scope } from "../../../schema/access.ts";
import type { Identity } from "../../../schema/diagnosis.ts";
import { messageOf } from "../../../schema/text.ts";
import { explainError } from "../../client.ts";
import { say } from "../../terminal.ts";
import { type Finding, failed, ok, skipped } from "../finding.ts";
import { CHAIN_FIX, runChain } from "./chain.ts";
import { deployScratchLayer, readScratchLayer, SCRATCH_LAYER } from "./layer.ts";
import type { Cleanup, Scratch } from "./scratch.ts";

const SCOPES: Scope[] = ["read", "submit", "deploy", "runner"];
const RUN_AGAIN = "Run `swarmdex doctor --smoke` again";

export const SMOKE_TOKEN = `the admin token, or one from: swarmdex token create smoke --scopes ${SCOPES.join(",")} --layers ${SCRATCH_LAYER}`;

export function maySmokeTest({ scopes, pools, layers }: Identity): boolean {
  const hasScopes = SCOPES.every((scope) => hasScope({ scopes }, scope));
  // A token that is limited to some pools deploys nothing.
  return hasScopes && pools === null && grantsLayer(layers, SCRATCH_LAYER);
}

export async function smokeTest(client: Client, interrupted: AbortSignal): Promise<Finding[]> {
  const access = await checkAccess(client);
  if (access.status !== "ok") return [access];
  say(`Smoke test of ${client.url}: a deploy, a read, and a chain of commands on a runner of its own`);
  const dir = await mkdtemp(path.join(tmpdir(), "swarmdex-smoke-"));
  const removeFolder = { leftover: `${dir} is left`, run: () => rm(dir, { recursive: true, maxRetries: 3 }) };
  const scratch: Scratch = { client, id: randomBytes(6).toString("hex"), dir, interrupted, cleanups: [removeFolder] };

  async function step(check: string, run: (scratch: Scratch) => Promise<Finding>, fix: string): Promise<Finding> {
    try {
      interrupted.throwIfAborted();
      return await run(scratch);
    } catch (error) {
      if (interrupted.aborted) return failed(check, "It was interrupted", RUN_AGAIN);
      return failed(check, explainError(error), fix);
    }
  }

  const deploy = await step("deploy", deployScratchLayer, "See the Worker's log, and its bindings DB and CATALOG");
  const read =
    deploy.status === "ok"
      ? await step("read", readScratchLayer, "See the Worker's log. Run one smoke test at a time")
      : skipped("read", "Nothing was deployed");
  const chain = await step("chain", runChain, CHAIN_FIX);
  return [access, deploy, read, chain, await cleanUp(scratch.cleanups)];
}

async function checkAccess(client: Client): Promise<Finding> {
  try {
    const identity = await client.whoami();
    if (maySmokeTest(identity)) return ok("access", `${client.url} takes the token "${identity.name}"`);
    return failed("access", `The token "${identity.name}" may not do all that a smoke test does`, `Use ${SMOKE_TOKEN}`);
  } catch (error) {
    return failed("access", explainError(error), "Check SWARMDEX_URL, SWARMDEX_TOKEN and the network");
  }
}

/** One that fails does not stop the rest. */
async function cleanUp(cleanups: readonly Cleanup[]): Promise<Finding> {
  const problems: string[] = [];
  for (const { leftover, run } of cleanups.toReversed()) {
    await run().catch((error: unknown) => problems.push(`${leftover}: ${messageOf(error)}`));
  }
  if (problems.length === 0) return ok("cleanup", "No agent, runner or running swarm of this test is left");
  const fix = `${RUN_AGAIN} to empty the layer. \`swarmdex cancel ID\` ends a swarm, and a silent runner expires`;
  return failed("cleanup", problems.join(". "), fix);
}
