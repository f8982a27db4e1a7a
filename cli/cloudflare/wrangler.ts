// Runs the wrangler that swarmdex is tested with. It is large, so npx fetches it when a deploy needs it.
import { execa, type Options } from "execa";
import type { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import { parseJsonOrUndefined } from "../../schema/text.ts";
import { watchInterrupts } from "../interrupt.ts";
import { UserError } from "../user-error.ts";
import { type Config, withConfigFile } from "./config.ts";

export const WRANGLER = `wrangler@${manifest.devDependencies.wrangler}`;

/** An interrupt fails the step, so that the files of this run are still removed. */
export const interrupted: AbortSignal = watchInterrupts();

const environment = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("SWARMDEX_"))),
  WRANGLER_HIDE_BANNER: "true",
  // Answers are printed at this level.
  WRANGLER_LOG: "log",
};

/** Runs wrangler. Unless it is given a terminal, it asks nothing. */
export async function wrangler(
  config: Config,
  args: string[],
  { stdio, env }: Pick<Options, "stdio" | "env"> = {},
): Promise<string> {
  const { failed, stdout, stderr } = await withConfigFile(config, (file) =>
    execa("npx", ["--yes", WRANGLER, ...args, "--config", file], {
      stdio: stdio ?? ["ignore", "pipe", "pipe"],
      env: { ...environment, ...env },
      extendEnv: false,
      cancelSignal: interrupted,
      reject: false,
    }),
  );
  if (!failed) return String(stdout);
  const command = args.join(" ").split(" --", 1)[0];
  throw new UserError(
    `wrangler ${command} ${interrupted.aborted ? "was interrupted" : "failed"}\n${stderr ?? ""}`.trim(),
  );
}

export async function askWrangler<Answer>(config: Config, args: string[], schema: z.ZodType<Answer>): Promise<Answer> {
  const text = await wrangler(config, args);
  // Notices, such as the one about a proxy, come before the list.
  const { data } = schema.safeParse(parseJsonOrUndefined(text.slice(text.search(/^\[/m))));
  if (data === undefined) throw new UserError(`wrangler ${args.join(" ")} did not print a list:\n${text}`);
  return data;
}
