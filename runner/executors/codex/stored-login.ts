// The login that `codex login` saved in auth.json. Only Codex itself renews it.
import { existsSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { messageOf, parseJsonOrUndefined } from "../../../schema/text.ts";
import { readOptionalJson } from "../json-file.ts";
import { bearer, renewOnce } from "../relay/login.ts";
import { LoginError, type ModelApi } from "../relay/relay.ts";
import { askCodex, type UserSettings } from "./settings.ts";

const RENEW_BEFORE_MS = 4 * 60_000;
const RENEW = { "account/read": { refreshToken: true } };
/** Under `auto`, Codex would save the renewed login in a keyring if it found one, and delete the file. */
const KEEP_IN_FILE = ["-c", 'cli_auth_credentials_store="file"'];

const authSchema = z.object({
  auth_mode: z.string().nullish(),
  OPENAI_API_KEY: z.string().nullish(),
  tokens: z
    .object({
      id_token: z.string().nullish(),
      access_token: z.string(),
      refresh_token: z.string().nullish(),
      account_id: z.string().nullish(),
    })
    .nullish(),
});
const claimsSchema = z.object({ exp: z.number() });

export function readStoredLogin(home: string): z.output<typeof authSchema> {
  return readOptionalJson("Codex's login", path.join(home, "auth.json"), authSchema);
}

/** Throws if the login that Codex would use is not in auth.json, since nothing else can be read here. */
export function requireLoginInFile({ home, loginStore }: UserSettings): void {
  const cure = 'Set cli_auth_credentials_store = "file" and run `codex login`, or set CODEX_API_KEY';
  if (loginStore === "keyring") throw new LoginError(`Attempts cannot use a Codex login in the keyring. ${cure}`);
  if (loginStore === "auto" && !existsSync(path.join(home, "auth.json"))) {
    throw new LoginError(`Codex has no login in auth.json, and attempts cannot use one in the keyring. ${cure}`);
  }
}

export function chatgptCredentials(
  program: string,
  home: string,
  env: Record<string, string>,
): Pick<ModelApi, "headers" | "onRefused"> {
  let sent: string | undefined;
  let refused: string | undefined;
  return {
    async headers() {
      const stored = readStoredLogin(home).tokens?.access_token;
      if (stored && (stored === refused || expiresWithin(stored, RENEW_BEFORE_MS))) {
        refused = undefined;
        await renewOnce(home, () => askCodex(program, env, RENEW, KEEP_IN_FILE)).catch((error) => {
          throw new LoginError(`Codex did not renew its login: ${messageOf(error)}`);
        });
      }
      const { tokens } = readStoredLogin(home);
      if (!tokens || expiresWithin(tokens.access_token, 0)) {
        throw new LoginError("The login has expired, and Codex did not renew it. Run `codex login`");
      }
      sent = tokens.access_token;
      return { ...bearer(sent), ...(tokens.account_id && { "chatgpt-account-id": tokens.account_id }) };
    },
    onRefused() {
      refused = sent;
    },
  };
}

/** The token is a JWT, whose second part says when it ends. */
function expiresWithin(token: string, milliseconds: number): boolean {
  const payload = Buffer.from(token.split(".")[1] ?? "", "base64url").toString();
  const claims = claimsSchema.safeParse(parseJsonOrUndefined(payload));
  return claims.success && claims.data.exp * 1000 <= Date.now() + milliseconds;
}
