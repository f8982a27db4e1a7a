// What the relay saw of a call to the model that failed, and that the agent programs do not pass on.
import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import { retryAfterMs } from "../../../schema/retry-after.ts";
import { parseJsonOrUndefined } from "../../../schema/text.ts";
import { secondsUntil } from "../pauses.ts";

export interface Setback {
  /** How long the API asked to be left. */
  seconds: number | null;
  /** Waiting will not help: this runner's address, proxy or certificates are wrong. */
  isMisconfigured: boolean;
}

export const MISCONFIGURED: Setback = { seconds: null, isMisconfigured: true };

const PROXY_WANTS_LOGIN = 407;
/** Node's codes for a certificate that is not trusted, and for an address that does not speak TLS. */
const TLS_FAULT = /CERT|^UNABLE_TO_VERIFY_|^ERR_SSL_WRONG_VERSION_NUMBER$/;
/** undici has no code of its own for a proxy that will not open a tunnel. */
const REFUSED_TUNNEL = /^Proxy response \(40[37]\)|^Proxy Authentication Required/;

const usageLimitSchema = z.object({ error: z.object({ resets_at: z.number() }) });
const errorSchema = z.object({ code: z.string().catch(""), message: z.string() });

export function setbackOfAnswer(status: number, headers: IncomingHttpHeaders, body: string): Setback {
  if (status === PROXY_WANTS_LOGIN) return MISCONFIGURED;
  const limit = usageLimitSchema.safeParse(parseJsonOrUndefined(body)).data;
  const askedSeconds = Math.ceil(retryAfterMs(headers["retry-after"]) / 1000) || null;
  const seconds = limit ? secondsUntil(limit.error.resets_at) : askedSeconds;
  return { seconds, isMisconfigured: false };
}

export function setbackOfError(error: unknown): Setback {
  const { code = "", message = "" } = errorSchema.safeParse(error).data ?? {};
  return { seconds: null, isMisconfigured: TLS_FAULT.test(code) || REFUSED_TUNNEL.test(message) };
}
