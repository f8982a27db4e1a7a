// The typed client: a method for each route that a person's program calls. Each file in resources/ adds its methods
// to the class before it, and this one adds those for runners, tokens and settings.
import { z } from "zod";
import {
  type NewToken,
  newTokenSchema,
  revokedTokenSchema,
  type Token,
  type TokenRequest,
  tokenListSchema,
} from "../schema/access.ts";
import {
  type ForgeCheck,
  forgeCheckSchema,
  type Identity,
  identitySchema,
  readinessSchema,
} from "../schema/diagnosis.ts";
import type { ForgeName } from "../schema/forges.ts";
import { type RunnerStatus, runnerListSchema } from "../schema/runner/protocol.ts";
import { pathOf } from "./connection.ts";
import { TemplateMethods } from "./resources/templates.ts";

export type { CatalogRead, Layers } from "./resources/options.ts";

export class Client extends TemplateMethods {
  async runners(query: { pool?: string } = {}): Promise<RunnerStatus[]> {
    return (await this.request("GET", "/v1/runners", { query, schema: runnerListSchema })).runners;
  }

  removeRunner(id: string): Promise<void> {
    return this.request("DELETE", pathOf("runners", id), { schema: z.undefined() });
  }

  async tokens(): Promise<Token[]> {
    return (await this.request("GET", "/v1/tokens", { schema: tokenListSchema })).tokens;
  }

  createToken(body: TokenRequest): Promise<NewToken> {
    return this.request("POST", "/v1/tokens", { body, schema: newTokenSchema });
  }

  revokeToken(id: string): Promise<z.infer<typeof revokedTokenSchema>> {
    return this.request("DELETE", pathOf("tokens", id), { schema: revokedTokenSchema });
  }

  whoami(signal?: AbortSignal): Promise<Identity> {
    return this.request("GET", "/v1/whoami", { signal, schema: identitySchema });
  }

  /** Rejects with an `ApiError` of the code `not_ready` while the server cannot write its state. */
  async checkReady(signal?: AbortSignal): Promise<void> {
    await this.request("GET", "/readyz", { signal, schema: readinessSchema });
  }

  /** Whether the Worker has credentials for a forge, and whether they reach `repository` (owner/name) or a git `url`. */
  checkForge(forge: ForgeName, query: { repository?: string; url?: string } = {}): Promise<ForgeCheck> {
    return this.request("GET", pathOf(forge), { query, schema: forgeCheckSchema });
  }

  checkGithub(repository?: string): Promise<ForgeCheck> {
    return this.checkForge("github", { repository });
  }
}
