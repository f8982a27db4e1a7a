// Checks the signatures of incoming webhooks: a forge's, and those of Standard Webhooks.

import { FORGE_TITLES } from "../../schema/forges.ts";
import { sha256Hex } from "../../schema/hash.ts";
import { pickSettings } from "../../schema/settings.ts";
import type { Env } from "../env.ts";
import type { Forge } from "../forge/forge.ts";
import { HttpProblem } from "../http/problem.ts";
import { hmac } from "../webhooks/hmac.ts";
import { SECRET_PREFIX } from "../webhooks/signed-post.ts";
import type { SignatureUse } from "./used-signatures.ts";

/** What the Standard Webhooks libraries allow. */
const TOLERANCE_SECONDS = 300;
/** A sender signs more than once only while it rotates its secret. */
const MOST_SIGNATURES = 8;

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

interface StandardHeaders {
  id: string;
  timestamp: string;
  signatures: string[];
}

export function readStandardHeaders(headers: Headers, now: number): StandardHeaders {
  const id = headers.get("webhook-id");
  const timestamp = headers.get("webhook-timestamp");
  const signature = headers.get("webhook-signature");
  if (!id || !timestamp || !signature) {
    throw refused("Send the headers webhook-id, webhook-timestamp and webhook-signature of Standard Webhooks");
  }
  const isRecent = Math.abs(now / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS;
  if (!isRecent) {
    throw refused(`webhook-timestamp must be within ${TOLERANCE_SECONDS} seconds of now, in seconds since 1970`);
  }
  return { id, timestamp, signatures: signature.split(" ", MOST_SIGNATURES) };
}

function decodeSecret(secret: string | undefined): Uint8Array {
  try {
    return Uint8Array.fromBase64(secret?.replace(SECRET_PREFIX, "") ?? "");
  } catch {
    return new Uint8Array();
  }
}

/** One answer for every cause, so that it tells a stranger nothing of the templates and their settings. */
export async function verifyStandard(
  secret: string | undefined,
  headers: StandardHeaders,
  body: Blob,
): Promise<Omit<SignatureUse, "hook">> {
  const key = decodeSecret(secret);
  const expected = key.length > 0 && (await hmac(key, new Blob([`${headers.id}.${headers.timestamp}.`, body])));
  if (expected && headers.signatures.some((given) => same(given, `v1,${expected.toBase64()}`))) {
    const validUntil = (Number(headers.timestamp) + TOLERANCE_SECONDS) * 1000;
    return { digest: await sha256Hex(expected.toBase64()), validUntil };
  }
  throw refused(
    `webhook-signature does not match, or the template's secret (by default SWARMDEX_WEBHOOK_SECRET) is not set to ${SECRET_PREFIX} and base64`,
  );
}
