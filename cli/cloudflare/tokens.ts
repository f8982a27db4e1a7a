import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import type { Client } from "../../client/client.ts";
import { ApiError } from "../../client/errors.ts";
import { keepPrivate } from "../../runner/private-folder.ts";
import { requireStrongToken } from "../admin-token.ts";
import { replaceFile } from "../replace-file.ts";
import { UserError } from "../user-error.ts";

const TOKEN_FILES = ["admin-token", "runner-token", "runner-token.id"];

/** Whatever is generated in CI is lost with its machine, since it may not be printed. */
export const inCi = !["", "0", "false"].includes(process.env.CI ?? "");

async function readKept(file: string): Promise<string | undefined> {
  return existsSync(file) ? (await readFile(file, "utf8")).trim() || undefined : undefined;
}

export async function keep(file: string, text: string): Promise<void> {
  await keepPrivate(path.dirname(file), { folders: [], files: TOKEN_FILES, marks: [] });
  replaceFile(file, `${text}\n`, 0o600);
}

const givenToken = (): string | undefined => process.env.SWARMDEX_TOKEN?.trim() || undefined;

/** For a Worker that keeps its admin token. */
export async function existingToken(file: string): Promise<string> {
  const token = givenToken() ?? (await readKept(file));
  if (token) return token;
  throw new UserError(
    "The Worker has an admin token, and this machine does not know it. Set SWARMDEX_TOKEN to it, or to a token " +
      "with the deploy scope. If it is lost, deploy with --replace-token",
  );
}

export function newAdminToken(url: string | undefined): string {
  const token = givenToken();
  if (!token && inCi) throw new UserError("In CI, give the admin token as SWARMDEX_TOKEN (openssl rand -hex 32)");
  if (!token) return randomBytes(32).toString("hex");
  const server = process.env.SWARMDEX_URL?.trim().replace(/\/+$/, "");
  if (server && server !== url) {
    throw new UserError(
      "SWARMDEX_TOKEN would become the admin token, but SWARMDEX_URL says that it is another server's. " +
        "Unset both, or only SWARMDEX_URL if the token is meant for this Worker",
    );
  }
  return requireStrongToken(token);
}

/** Keeps a token of the `runner` scope in `file`, the same one until it is revoked. False if the caller is no admin. */
export async function provideRunnerToken(client: Client, file: string): Promise<boolean> {
  try {
    const tokens = await client.tokens();
    const keptId = await readKept(`${file}.id`);
    if (existsSync(file) && tokens.some(({ id }) => id === keptId)) return true;
    const { id, token } = await client.createToken({ name: "runners", scopes: ["runner"] });
    await keep(file, token);
    await keep(`${file}.id`, id);
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === 403) return false;
    throw error;
  }
}
