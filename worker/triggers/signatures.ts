// Checks the signature of a forge's webhook.

import { FORGE_TITLES } from "../../schema/forges.ts";
import { pickSettings } from "../../schema/settings.ts";
import type { Env } from "../env.ts";
import type { Forge } from "../forge/forge.ts";
import { HttpProblem } from "../http/problem.ts";
import { hmac } from "../webhooks/hmac.ts";

const encoder = new TextEncoder();
const refused = (detail: string): HttpProblem => new HttpProblem(401, "bad_signature", detail);

function same(given: string, expected: string): boolean {
  const a = encoder.encode(given);
  const b = encoder.encode(expected);
  return a.length === b.length && crypto.subtle.timingSafeEqual(a, b);
}

export async function verifyForge(env: Env, { name, webhook }: Forge, headers: Headers, body: Blob): Promise<void> {
  const { secretSetting, signatureHeader, signaturePrefix } = webhook;
  const secret = pickSettings(env)[secretSetting];
  if (!secret) throw refused(`No signature can be checked: ${secretSetting} is not set`);
  const given = headers.get(signatureHeader);
  if (!given)
    throw refused(`There is no ${signatureHeader} header: give the webhook a secret on ${FORGE_TITLES[name]}`);
  if (!same(given, `${signaturePrefix}${(await hmac(encoder.encode(secret), body)).toHex()}`)) {
    throw refused(`${signatureHeader} does not match the body and ${secretSetting}`);
  }
}
