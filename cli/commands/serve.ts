import { once } from "node:events";
import path from "node:path";
import { Command } from "commander";
import { parseListenAddress, parsePort } from "../flag-values.ts";
import { watchInterrupts } from "../interrupt.ts";
import { isExposed } from "../serve/exposure.ts";
import { settingsFromEnv } from "../serve/settings.ts";
import { startWorkerd } from "../serve/workerd.ts";
import { printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

interface ServeOptions {
  host: string;
  port: number;
  state: string;
  json?: boolean;
}

async function serve({ host, port, state, json }: ServeOptions): Promise<void> {
  const settings = settingsFromEnv();
  const interrupted = watchInterrupts();
  const interruption = once(interrupted, "abort");
  const server = await startWorkerd({ host, port, stateDir: state, settings });
  say(`swarmdex is listening on ${server.url}`);
  const publicUrl = settings.SWARMDEX_PUBLIC_URL?.trim();
  if (publicUrl) say(`Its links begin with ${publicUrl}`);
  if (isExposed(host, undefined)) {
    say(
      `Other machines can reach it, on ${host}. It speaks plain http: put a proxy with TLS in front, or trust the network`,
    );
  }
  const tokenFile = settings.SWARMDEX_TOKEN ? null : path.resolve(state, "token");
  if (tokenFile) say(`The admin token is in ${tokenFile}`);
  if (json) printJson({ url: server.url, token_file: tokenFile });
  await Promise.race([interruption, server.exited]);
  if (!interrupted.aborted) throw new UserError("workerd ended unexpectedly. The state is kept: start again to go on");
  await server.stop();
}

export const serveCommand: Command = new Command("serve")
  .description("run a server on this machine")
  .option(
    "--host <address>",
    "the address to listen on; 0.0.0.0 lets other machines connect",
    parseListenAddress,
    "127.0.0.1",
  )
  .option("--port <port>", "port to listen on; 0 takes a free one", parsePort, 8787)
  .option("--state <dir>", "folder for the catalog, the swarms and the generated token", ".swarmdex/server")
  .option("--json", "print the address as JSON, once it is listening")
  .action(serve);
