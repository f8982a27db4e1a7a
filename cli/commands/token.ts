import { Command } from "commander";
import { hasScope, type Token, tokenRequestSchema } from "../../schema/access.ts";
import { describeIssues } from "../../schema/problem.ts";
import { clientFromEnv } from "../client.ts";
import { table } from "../columns.ts";
import { addNames, parseExpiry } from "../flag-values.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

interface Flags {
  json?: boolean;
}

interface CreateFlags extends Flags {
  scopes: string[];
  pools?: string[];
  layers?: string[];
  expires?: string;
}

function caveats(token: Token): string[] {
  const { scopes, pools, layers } = token;
  const cannotFollow = hasScope(token, "submit") && !hasScope(token, "read");
  return [
    ...(cannotFollow ? ['`swarmdex run` needs the "read" scope too, to preview and follow its swarm'] : []),
    ...(pools && scopes.includes("deploy") ? ["A token that is limited to pools cannot deploy"] : []),
    ...(layers?.length && !hasScope(token, "deploy") ? ['--layers has no effect without the "deploy" scope'] : []),
  ];
}

async function create(name: string, { scopes, pools, layers, expires, json }: CreateFlags): Promise<void> {
  const { data: body, error } = tokenRequestSchema.safeParse({ name, scopes, pools, layers, expires_at: expires });
  if (error) throw new UserError(describeIssues(error));
  const created = await clientFromEnv().createToken(body);
  say(`Created the token ${created.name} (${created.id}). It is shown only this once`);
  if (created.expires_at) say(`It expires at ${created.expires_at}`);
  if (hasScope(created, "deploy") && !created.pools)
    say(`It may deploy ${created.layers?.join(", ") ?? "every layer"}`);
  for (const caveat of caveats(created)) say(`warning: ${caveat}`);
  if (json) printJson(created);
  else print(created.token);
}

const toMinute = (time: string): string => `${time.slice(0, 16)}Z`;

async function list({ json }: Flags): Promise<void> {
  const tokens = await clientFromEnv().tokens();
  if (json) return printJson({ tokens });
  if (tokens.length === 0) return say("There are no tokens. `swarmdex token create` makes one");
  const rows = tokens.map(({ id, name, scopes, pools, layers, created_at, created_by, expires_at, last_used_at }) => [
    id,
    name,
    scopes.join(","),
    pools?.join(",") ?? "(all)",
    layers ? layers.join(",") || "-" : "(all)",
    `${created_at.slice(0, 10)} by ${created_by}`,
    expires_at ? toMinute(expires_at) : "never",
    last_used_at ? toMinute(last_used_at) : "-",
  ]);
  print(table([["ID", "NAME", "SCOPES", "POOLS", "LAYERS", "CREATED", "EXPIRES", "LAST USED"], ...rows]).join("\n"));
}

async function revoke(id: string, { json }: Flags): Promise<void> {
  // Checked here, because a token pasted in its place would end up in the logs of URLs.
  if (!/^[\da-f]{16}$/.test(id)) throw new UserError("Expected a token's id, as `swarmdex token list` shows it");
  const revoked = await clientFromEnv().revokeToken(id);
  if (json) return printJson(revoked);
  print(`Revoked the token ${revoked.name} (${revoked.id})`);
  for (const runner of revoked.removed_runners) print(`Removed its runner ${runner}`);
}

export const tokenCommand: Command = new Command("token").description("create, list and revoke scoped tokens");

tokenCommand
  .command("create")
  .description("create a token and print it. It cannot be shown again")
  .argument("<name>", "a name that says who or what uses the token")
  .requiredOption(
    "--scopes <scopes>",
    "what it may do: any of read, submit, deploy, runner and admin, separated by commas (required)",
    addNames,
  )
  .option("--pools <pools>", "the pools of runners that it may use, separated by commas (default: all)", addNames)
  .option(
    "--layers <layers>",
    "the layers that it may deploy, separated by commas, or '*' for all (default: project:default)",
    addNames,
  )
  .option("--expires <when>", "when it stops working, such as 12h, 90d or 2030-01-31 (default: never)", parseExpiry)
  .option("--json", "print the token and its details as JSON")
  .action(create);

tokenCommand.command("list").description("list the tokens that are valid").option("--json", "print JSON").action(list);

tokenCommand
  .command("revoke")
  .description("revoke a token at once, and remove the runners that it registered")
  .argument("<id>", "the token's id, from `swarmdex token list`")
  .option("--json", "print JSON")
  .action(revoke);
