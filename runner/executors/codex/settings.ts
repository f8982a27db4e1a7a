import { tmpdir } from "node:os";
import { execa } from "execa";
import { z } from "zod";
import { describeIssues } from "../../../schema/problem.ts";
import { parseLine } from "../lines.ts";
import { CHECK_OPTIONS } from "../program.ts";

/** The keys that say how to reach a model. Codex gets them only with a login that the relay cannot carry. */
const LOGIN_KEYS = [
  "model_provider",
  "model_providers",
  "openai_base_url",
  "chatgpt_base_url",
  "forced_login_method",
  "forced_chatgpt_workspace_id",
];

/** The keys that say how to use a model, or what Codex may report home. None of them gives an agent a tool. */
const CARRIED_KEYS = [
  "model_catalog_json",
  "analytics",
  "model_reasoning_effort",
  "model_verbosity",
  "model_context_window",
  "service_tier",
];

export interface UserSettings {
  home: string;
  defaultModel: string;
  carried: Record<string, unknown>;
  loginConfig: Record<string, unknown>;
  providerId: string;
  /** Absent for a provider that is built in. */
  provider: Provider | undefined;
  openaiUrl: string | null;
  forcesChatgpt: boolean;
  /** Where `codex login` saves. With `auto` that is the keyring if there is one, and otherwise auth.json. */
  loginStore: string;
  catalogFile: string | null;
  /** The variables that the user's providers read their keys from. */
  loginVariables: string[];
  webSearch: string | null;
  network: boolean;
}

const providerSchema = z.looseObject({
  base_url: z.string().nullish(),
  env_key: z.string().nullish(),
  experimental_bearer_token: z.string().nullish(),
  requires_openai_auth: z.boolean().nullish(),
  auth: z
    .object({
      command: z.string(),
      args: z.array(z.string()).nullish(),
      cwd: z.string().nullish(),
      refresh_interval_ms: z.number().nullish(),
    })
    .loose()
    .nullish(),
  query_params: z.record(z.string(), z.string()).nullish(),
  http_headers: z.record(z.string(), z.string()).nullish(),
  env_http_headers: z.record(z.string(), z.string()).nullish(),
});

export type Provider = z.output<typeof providerSchema>;

const answersSchema = z.object({
  initialize: z.object({ codexHome: z.string() }),
  "config/read": z.object({
    config: z.looseObject({
      model: z.string().nullish(),
      model_provider: z.string().nullish(),
      openai_base_url: z.string().nullish(),
      forced_login_method: z.string().nullish(),
      model_catalog_json: z.string().nullish(),
      model_providers: z.record(z.string(), providerSchema).nullish(),
      cli_auth_credentials_store: z.string().nullish(),
      web_search: z.string().nullish(),
      sandbox_workspace_write: z.object({ network_access: z.boolean().nullish() }).nullish(),
    }),
  }),
  "model/list": z.object({ data: z.array(z.object({ model: z.string(), isDefault: z.boolean() })) }),
});

const replySchema = z.object({
  id: z.string(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

/** Codex is asked, since only it knows how its layers of configuration combine, and which model is its default. */
export async function readUserSettings(program: string, env: Record<string, string>): Promise<UserSettings> {
  const parsed = answersSchema.safeParse(await askCodex(program, env, { "config/read": {}, "model/list": {} }));
  if (!parsed.success) throw new Error(`Cannot read Codex's settings: ${describeIssues(parsed.error)}`);
  const { initialize, "config/read": read, "model/list": models } = parsed.data;
  const { config } = read;
  const defaultModel = config.model ?? models.data.find(({ isDefault }) => isDefault)?.model;
  if (!defaultModel) throw new Error("Codex has no default model. Set `model` in its config.toml");
  const providerId = config.model_provider ?? "openai";
  return {
    home: initialize.codexHome,
    defaultModel,
    carried: Object.fromEntries(CARRIED_KEYS.map((key) => [key, config[key]])),
    loginConfig: Object.fromEntries(LOGIN_KEYS.map((key) => [key, config[key]])),
    providerId,
    provider: config.model_providers?.[providerId],
    openaiUrl: config.openai_base_url ?? null,
    forcesChatgpt: config.forced_login_method === "chatgpt",
    loginStore: config.cli_auth_credentials_store ?? "file",
    catalogFile: config.model_catalog_json ?? null,
    loginVariables: Object.values(config.model_providers ?? {}).flatMap(({ env_key, env_http_headers }) =>
      Object.values(env_http_headers ?? {}).concat(env_key ?? []),
    ),
    webSearch: config.web_search ?? null,
    network: config.sandbox_workspace_write?.network_access ?? false,
  };
}

/** `calls` has the parameters of each method, and the answer has its result. */
export async function askCodex(
  program: string,
  env: Record<string, string>,
  calls: Record<string, object>,
  flags: readonly string[] = [],
): Promise<Record<string, unknown>> {
  const args = ["app-server", "--disable=plugins", "--disable=apps", ...flags];
  const server = execa(program, args, { ...CHECK_OPTIONS, env, cwd: tmpdir() });
  const requests = [
    { id: "initialize", method: "initialize", params: { clientInfo: { name: "swarmdex", version: "1" } } },
    { method: "initialized" },
    ...Object.entries(calls).map(([method, params]) => ({ id: method, method, params })),
  ];
  server.stdin.write(requests.map((request) => `${JSON.stringify(request)}\n`).join(""));
  const replies: z.output<typeof replySchema>[] = [];
  const hasAll = (): boolean => replies.length === Object.keys(calls).length + 1;
  for await (const line of server) {
    const reply = parseLine(replySchema, line);
    if (reply) replies.push(reply);
    // It exits when its input ends, without answering what is left.
    if (hasAll()) server.stdin.end();
  }
  const { stderr } = await server;
  const refusal = replies.find(({ error }) => error)?.error;
  if (refusal) throw new Error(`Cannot read Codex's settings: ${refusal.message}`);
  if (!hasAll()) throw new Error(`Cannot read Codex's settings: ${stderr.trim() || "no answer"}`);
  return Object.fromEntries(replies.map(({ id, result }) => [id, result]));
}
