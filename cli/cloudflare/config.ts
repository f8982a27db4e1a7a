// Turns the package's wrangler.toml into the config of a deploy, which uploads the built Worker as it is.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { describeIssues } from "../../schema/problem.ts";
import { packageFile } from "../package-files.ts";
import { UserError } from "../user-error.ts";

const databaseSchema = z.looseObject({
  database_name: z.string(),
  database_id: z.string().optional(),
  migrations_dir: z.string(),
});
const configSchema = z.looseObject({
  name: z.string(),
  kv_namespaces: z.tuple([z.looseObject({ id: z.string().optional() })]),
  d1_databases: z.tuple([databaseSchema]),
  vars: z.looseObject({ SWARMDEX_LOCAL: z.never("It is for `swarmdex serve` alone").optional() }).optional(),
});
export type Config = z.infer<typeof configSchema>;

/** Another `name` is another deployment, so it shares no storage with the one that the file describes. */
export async function readConfig(name?: string): Promise<Config> {
  // The decoder drops a byte order mark, as wrangler does.
  const text = new TextDecoder().decode(await readFile(packageFile("wrangler.toml")));
  const { data, error } = configSchema.safeParse(parse(text));
  if (error) throw new UserError(`wrangler.toml: ${describeIssues(error)}`);
  const [database] = data.d1_databases;
  const config: Config = {
    ...data,
    main: packageFile("dist/worker/index.js"),
    no_bundle: true,
    build: undefined,
    d1_databases: [{ ...database, migrations_dir: packageFile(database.migrations_dir) }],
  };
  if (name === undefined || name === config.name) return config;
  if (config.route || config.routes) {
    throw new UserError(`With --name, ${name} would take the routes in wrangler.toml from ${config.name}. Remove them`);
  }
  const renamed = withIds({ ...config, name }, {});
  return { ...renamed, d1_databases: [{ ...renamed.d1_databases[0], database_name: name }] };
}

/** Remote migrations need the ids in the config. */
export function withIds(config: Config, ids: { namespace?: string; database?: string }): Config {
  return {
    ...config,
    kv_namespaces: [{ ...config.kv_namespaces[0], id: ids.namespace }],
    d1_databases: [{ ...config.d1_databases[0], database_id: ids.database }],
  };
}

/** The file is temporary, since an installed package's folder may be read-only. */
export async function withConfigFile<Value>(config: Config, use: (file: string) => Promise<Value>): Promise<Value> {
  const dir = await mkdtemp(path.join(tmpdir(), "swarmdex-wrangler-"));
  try {
    const file = path.join(dir, "wrangler.json");
    await writeFile(file, JSON.stringify(config));
    return await use(file);
  } finally {
    await rm(dir, { recursive: true, maxRetries: 3 });
  }
}
