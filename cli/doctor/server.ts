import type { Client } from "../../client/client.ts";
import { ApiError, UnreachableError } from "../../client/errors.ts";
import { hasScope, type Scope } from "../../schema/access.ts";
import type { Identity } from "../../schema/diagnosis.ts";
import { FORGE_NAMES } from "../../schema/forges.ts";
import { messageOf } from "../../schema/text.ts";
import { clientFromEnv, usesServer } from "../client.ts";
import { type Finding, failed, ok, skipped, warning } from "./finding.ts";
import { checkForge, type ForgeTargets } from "./forge.ts";

const TIMEOUT_MS = 30_000;
const NEW_TOKEN = "Set SWARMDEX_TOKEN to one from an admin: swarmdex token create NAME --scopes read,submit";

/** The server, the token, and what can be asked with it. */
export async function checkServer(targets: ForgeTargets): Promise<Finding[]> {
  if (!usesServer()) {
    return [skipped("server", "SWARMDEX_URL is not set, so `swarmdex run` works on this machine alone")];
  }
  let client: Client;
  try {
    client = clientFromEnv();
  } catch (error) {
    const fix = "Set SWARMDEX_URL and SWARMDEX_TOKEN for your server, or unset SWARMDEX_URL to work locally";
    return [failed("settings", messageOf(error), fix)];
  }
  const answers = ok("server", `${client.url} answers`);
  let identity: Identity;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    identity = await client.whoami(signal);
  } catch (error) {
    const isRefused = error instanceof ApiError && error.code === "unauthorized";
    return isRefused ? [answers, failed("token", error.message, NEW_TOKEN)] : [describeFailure("server", error)];
  }
  const ask = async (check: string, scope: Scope, how: () => Promise<Finding>): Promise<Finding> =>
    hasScope(identity, scope)
      ? how().catch((error: unknown) => describeFailure(check, error))
      : skipped(check, `It takes a token with the "${scope}" scope`);
  const rest = await Promise.all([
    checkStorage(client),
    ask("runners", "read", () => checkRunners(client)),
    ...FORGE_NAMES.map((forge) => ask(forge, "admin", () => checkForge(client, forge, targets))),
  ]);
  return [answers, describeToken(identity), ...rest];
}

function describeFailure(check: string, error: unknown): Finding {
  const detail = messageOf(error);
  if (error instanceof UnreachableError) {
    return failed(check, detail, "Check SWARMDEX_URL and the network. `swarmdex serve` starts a server here");
  }
  return error instanceof ApiError && error.code !== null && error.status >= 500
    ? failed(check, detail, "See the Worker's settings and its log")
    : failed(
        check,
        detail,
        "Set SWARMDEX_URL to the Worker's own address, with no path, and bring the Worker up to date",
      );
}

function describeToken(identity: Identity): Finding {
  const { name, scopes, pools, layers, expires_at } = identity;
  const where = pools ? ` in the pools ${pools.join(", ")}` : "";
  const until = expires_at ? ` until ${expires_at}` : "";
  const deploys =
    hasScope(identity, "deploy") && !pools ? `, and may deploy ${layers?.join(", ") ?? "every layer"}` : "";
  const detail = `"${name}" has the scopes ${scopes.join(", ")}${where}${until}${deploys}`;
  return hasScope(identity, "submit") && !hasScope(identity, "read")
    ? warning("token", `${detail}, and \`swarmdex run\` needs read too`, NEW_TOKEN)
    : ok("token", detail);
}

function checkStorage(client: Client): Promise<Finding> {
  const fix = "Under `swarmdex serve`, free space on the disk of --state. On Cloudflare, see the Worker's log";
  return client.checkReady(AbortSignal.timeout(TIMEOUT_MS)).then(
    () => ok("storage", "The server can write its state"),
    (error: unknown) =>
      error instanceof ApiError && error.code === "not_ready"
        ? failed("storage", error.message, fix)
        : describeFailure("storage", error),
  );
}

async function checkRunners(client: Client): Promise<Finding> {
  const runners = await client.runners();
  const ready = runners.filter(({ state }) => state === "ready").length;
  if (ready > 0) return ok("runners", `${ready} of ${runners.length} ready`);
  const fix =
    "Start one: swarmdex runner --repo URL --executors claude,command. `swarmdex runners` says why a registered one takes no work";
  return warning("runners", "No runner is ready, so subtasks that need one will wait", fix);
}
