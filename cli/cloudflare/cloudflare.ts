// Each step finds what an earlier run left by its name, so nothing has to be remembered between runs or machines.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { z } from "zod";
import { messageOf, parseJsonOrUndefined } from "../../schema/text.ts";
import { say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import type { Config } from "./config.ts";
import { askWrangler, wrangler } from "./wrangler.ts";

const secretsSchema = z.array(z.object({ name: z.string() }));
const databasesSchema = z.array(z.object({ name: z.string(), uuid: z.string() }));
const namespacesSchema = z.array(z.object({ title: z.string(), id: z.string() }));
const deployedSchema = z.object({ type: z.literal("deploy"), version_id: z.string(), targets: z.array(z.string()) });

/** Only a Worker that is not there has none. Any other failure must not pass for a missing admin token. */
export async function secretNames(config: Config): Promise<string[]> {
  try {
    return (await askWrangler(config, ["secret", "list"], secretsSchema)).map((secret) => secret.name);
  } catch (error) {
    if (messageOf(error).includes(`Worker "${config.name}" not found`)) return [];
    throw error;
  }
}

export async function provideDatabase(config: Config, location?: string): Promise<string> {
  const [{ database_name, database_id }] = config.d1_databases;
  const find = async (): Promise<string | undefined> =>
    (await askWrangler(config, ["d1", "list", "--json"], databasesSchema)).find(({ name }) => name === database_name)
      ?.uuid;
  if (location && (database_id ?? (await find()))) {
    say(`--location has no effect: the D1 database ${database_name} exists, and cannot be moved`);
  }
  const create = ["d1", "create", database_name, ...(location ? ["--location", location] : [])];
  return database_id ?? findOrCreate(config, `D1 database ${database_name}`, find, create);
}

export async function provideNamespace(config: Config): Promise<string> {
  const [{ id }] = config.kv_namespaces;
  // The title that a plain `wrangler deploy` gives it.
  const title = `${config.name}-catalog`;
  const find = async (): Promise<string | undefined> =>
    (await askWrangler(config, ["kv", "namespace", "list"], namespacesSchema)).find((each) => each.title === title)?.id;
  return id ?? findOrCreate(config, `KV namespace ${title}`, find, ["kv", "namespace", "create", title]);
}

async function findOrCreate(
  config: Config,
  what: string,
  find: () => Promise<string | undefined>,
  create: string[],
): Promise<string> {
  const existing = await find();
  say(`${existing ? "Using" : "Creating"} the ${what}`);
  if (existing) return existing;
  await wrangler(config, create);
  const created = await find();
  if (!created) throw new UserError(`The ${what} was created, but Cloudflare does not list it yet`);
  return created;
}

export async function migrate(config: Config): Promise<void> {
  say("Applying migrations");
  // With a terminal wrangler would ask, and end with success after a "no".
  await wrangler(config, ["d1", "migrations", "apply", "DB", "--remote"]);
}

/** Code and secrets go live together, and what is not named here stays. Gives the Worker's address, if it has one. */
export async function upload(config: Config, secrets: Record<string, string>): Promise<string | undefined> {
  say(`Deploying the Worker. Settings: ${Object.keys(secrets).join(", ") || "unchanged"}`);
  const dir = await mkdtemp(path.join(tmpdir(), "swarmdex-deploy-"));
  const [secretsFile, outputFile] = [path.join(dir, "secrets.json"), path.join(dir, "output.jsonl")];
  try {
    await writeFile(secretsFile, JSON.stringify(secrets), { mode: 0o600 });
    // With the terminal, so that wrangler can offer a new account its workers.dev subdomain.
    await wrangler(config, ["deploy", "--keep-vars", "--secrets-file", secretsFile], {
      stdio: "inherit",
      env: { WRANGLER_OUTPUT_FILE_PATH: outputFile },
    });
    const lines = (await readFile(outputFile, "utf8")).split("\n");
    const [deployed] = lines.flatMap((line) => deployedSchema.safeParse(parseJsonOrUndefined(line)).data ?? []);
    if (!deployed) throw new UserError("wrangler ended without deploying the Worker");
    return deployed.targets.find((target) => /^https:\/\/[\w.-]+\.workers\.dev$/.test(target));
  } finally {
    await rm(dir, { recursive: true });
  }
}
