// Checks the signature of a forge's webhook, with two helpers that other systems' webhooks share.

import { FORGE_TITLES } from "../../schema/forges.ts";
import { pickSettings } from "../../schema/settings.ts";
import type { Env } from "../env.ts";
import type { Forge } from "../forge/forge.ts";
import { HttpProblem } from "../http/problem.ts";
import { hmac } from "../webhooks/hmac.ts";

const encoder = new TextEncoder();

export const badSignature = (detail: string): HttpProblem => new HttpProblem(401, "bad_signature", detail);

export function sameSignature(given: Uint8Array, expected: Uint8Array): boolean {
  return given.length === expected.length && crypto.subtle.timingSafeEqual(given, expected);
}

export async function verifyForge(env: Env, { name, webhook }: Forge, headers: Headers, body: Blob): Promise<void> {
  const { secretSetting, signatureHeader, signaturePrefix } = webhook;
  const secret = pickSettings(env)[secretSetting];
  if (!secret) throw badSignature(`No signature can be checked: ${secretSetting} is not set`);
  const given = headers.get(signatureHeader);
  if (!given)
    throw badSignature(`There is no ${signatureHeader} header: give the webhook a secret on ${FORGE_TITLES[name]}`);
  const expected = `${signaturePrefix}${(await hmac(encoder.encode(secret), body)).toHex()}`;
  if (!sameSignature(encoder.encode(given), encoder.encode(expected))) {
    throw badSignature(`${signatureHeader} does not match the body and ${secretSetting}`);
  }
}
