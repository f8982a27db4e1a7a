// Finds which of the server's secrets signed another system's webhook. No template is needed for that, so a
// message for a template that is missing can be kept, and a stranger's answer tells nothing of the templates.
import { sha256Hex } from "../../schema/hash.ts";
import { pickSettings } from "../../schema/settings.ts";
import { type SignatureKind, secretNameSchema } from "../../schema/templates/trigger.ts";
import { HOUR_MS } from "../../schema/time.ts";
import type { Env } from "../env.ts";
import { hmac } from "../webhooks/hmac.ts";
import { SECRET_PREFIX } from "../webhooks/signed-post.ts";
import { sameSignature } from "./signatures.ts";

/** What the Standard Webhooks libraries allow. */
const TOLERANCE_SECONDS = 300;
/** How long equal bodies are one event. It outlasts a sender's retries, and ends before a daily job's next call. */
const SAME_BODY_MS = 12 * HOUR_MS;
/** A sender signs more than once only while it rotates its secret. */
const MOST_SIGNATURES = 8;
/** In hex or base64, after an optional label such as `sha256=` or `v1=`. */
const BODY_SIGNATURE = /^(?:\w{1,16}=)?(?:(?<hex>[\da-f]{64})|(?<base64>[a-z\d+/]{43}=))$/i;

/** A signature that a request claims to have. */
interface Claim {
  kind: SignatureKind;
  /** In lower case. */
  header: string;
  bytes: Uint8Array;
}

export interface Signer extends Omit<Claim, "bytes"> {
  /** The name of the setting. */
  secret: string;
  /** The same for each delivery of one event. It comes only from what is signed. */
  eventId: string;
  /** A hash of the signature. */
  digest: string;
  validUntil: number;
}

/** One answer for every cause that depends on the server. It is made from the request alone. */
export function describeBadSignature(headers: Headers, now: number): string {
  if (headers.has("webhook-timestamp") && !isRecent(headers, now)) {
    return `webhook-timestamp must be within ${TOLERANCE_SECONDS} seconds of now, in seconds since 1970`;
  }
  const secret = "the template's secret (by default SWARMDEX_WEBHOOK_SECRET)";
  if (headers.has("webhook-id") && headers.has("webhook-timestamp") && headers.has("webhook-signature")) {
    return `webhook-signature does not match, or ${secret} is not set to ${SECRET_PREFIX} and base64`;
  }
  return `Send the headers webhook-id, webhook-timestamp and webhook-signature of Standard Webhooks. Or, if the template has \`signature: hmac-sha256\`, send in its \`header\` the body's HMAC with ${secret}, in hex or base64`;
}

function isRecent(headers: Headers, now: number): boolean {
  return Math.abs(now / 1000 - Number(headers.get("webhook-timestamp"))) <= TOLERANCE_SECONDS;
}

function decodeBase64(text: string): Uint8Array {
  try {
    return Uint8Array.fromBase64(text);
  } catch {
    return new Uint8Array();
  }
}

function readStandardClaims(headers: Headers, now: number): Claim[] {
  if (!headers.get("webhook-id") || !isRecent(headers, now)) return [];
  const header = "webhook-signature";
  const given = headers.get(header)?.split(" ", MOST_SIGNATURES) ?? [];
  const signatures = given.filter((each) => each.startsWith("v1,")).map((each) => each.slice("v1,".length));
  return signatures.map((each) => ({ kind: "standard", header, bytes: decodeBase64(each) }));
}

function readBodyClaims(header: string, value: string): Claim[] {
  return value.split(/[ ,]+/, MOST_SIGNATURES).flatMap((each): Claim[] => {
    const { hex, base64 } = BODY_SIGNATURE.exec(each)?.groups ?? {};
    const bytes = hex ? Uint8Array.fromHex(hex) : base64 && decodeBase64(base64);
    return bytes ? [{ kind: "hmac-sha256", header, bytes }] : [];
  });
}

export function readClaims(headers: Headers, now: number): Claim[] {
  return [...readStandardClaims(headers, now), ...[...headers].flatMap(([name, value]) => readBodyClaims(name, value))];
}

interface Scheme {
  keyOf(secret: string): Uint8Array;
  content: Blob;
  eventId(): Promise<string>;
  validUntil: number;
}

function schemeOf(kind: SignatureKind, headers: Headers, body: Blob): Scheme {
  if (kind === "hmac-sha256") {
    // Its headers are not signed. An id taken from one would let whoever saw the request start any number of swarms.
    return {
      keyOf: (secret) => new TextEncoder().encode(secret),
      content: body,
      eventId: async () =>
        `sha256:${new Uint8Array(await crypto.subtle.digest("SHA-256", await body.bytes())).toHex()}`,
      validUntil: Date.now() + SAME_BODY_MS,
    };
  }
  const id = headers.get("webhook-id") ?? "";
  const timestamp = headers.get("webhook-timestamp");
  return {
    keyOf: (secret) => decodeBase64(secret.replace(SECRET_PREFIX, "")),
    content: new Blob([`${id}.${timestamp}.`, body]),
    eventId: async () => id,
    validUntil: (Number(timestamp) + TOLERANCE_SECONDS) * 1000,
  };
}

/** Tries each setting that a template may name as its secret. The body is hashed once for each, however many claims. */
export async function findSigners(env: Env, claims: Claim[], headers: Headers, body: Blob): Promise<Signer[]> {
  const secrets = Object.entries(pickSettings(env)).filter(([name]) => secretNameSchema.safeParse(name).success);
  const signers: Signer[] = [];
  for (const kind of new Set(claims.map((each) => each.kind))) {
    const scheme = schemeOf(kind, headers, body);
    for (const [secret, value] of secrets) {
      const key = scheme.keyOf(value);
      if (key.length === 0) continue;
      const expected = await hmac(key, scheme.content);
      const right = claims.filter((claim) => claim.kind === kind && sameSignature(claim.bytes, expected));
      if (right.length === 0) continue;
      const [eventId, digest] = await Promise.all([scheme.eventId(), sha256Hex(expected.toBase64())]);
      signers.push(
        ...right.map(({ header }) => ({ kind, header, secret, eventId, digest, validUntil: scheme.validUntil })),
      );
    }
  }
  return signers;
}
