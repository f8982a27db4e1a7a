import { retryAfterMs } from "../../schema/retry-after.ts";
import { messageOf } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import { hmac } from "./hmac.ts";

export const SECRET_PREFIX = "whsec_";

export type PostOutcome = { ok: true } | { ok: false; reason: string; retryAfterMs: number; status?: number };

export function newWebhookSecret(): string {
  return SECRET_PREFIX + crypto.getRandomValues(new Uint8Array(32)).toBase64();
}

async function sign(secret: string, content: string): Promise<string> {
  return (await hmac(Uint8Array.fromBase64(secret.replace(SECRET_PREFIX, "")), new Blob([content]))).toBase64();
}

export interface SignedPost {
  url: string;
  secret: string;
  id: string;
  body: string;
  timeoutMs: number;
}

/** Any 2xx accepts. A redirect is a failure: following it would bypass the rule on URLs. */
export async function postSigned(env: Env, { url, secret, id, body, timeoutMs }: SignedPost): Promise<PostOutcome> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  // `AbortSignal.timeout` cannot be cleared, and its timer would keep the object from sleeping.
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), timeoutMs);
  try {
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${await sign(secret, `${id}.${timestamp}.${body}`)}`,
    };
    const network = env.WEBHOOK_NETWORK ?? globalThis;
    const response = await network.fetch(url, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal: deadline.signal,
    });
    await response.body?.cancel();
    if (response.ok) return { ok: true };
    const { status } = response;
    const askedMs = retryAfterMs(response.headers.get("retry-after"));
    return { ok: false, reason: `its webhook answered ${status}`, retryAfterMs: askedMs, status };
  } catch (error) {
    const cause = deadline.signal.aborted
      ? `did not answer within ${timeoutMs / 1000} s`
      : `failed: ${messageOf(error)}`;
    return { ok: false, reason: `its webhook ${cause}`, retryAfterMs: 0 };
  } finally {
    clearTimeout(timer);
  }
}
