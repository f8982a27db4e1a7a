// MCP requires a server to refuse a request that a foreign web page makes.
import type { MiddlewareHandler } from "hono";
import { isLoopback } from "../../schema/addresses.ts";
import { HttpProblem } from "../http/problem.ts";
import type { AppEnv } from "../http/routing.ts";
import { readSettings } from "../settings.ts";

/** A client that is no browser sends no `Origin`. */
export const requireOwnOrigin: MiddlewareHandler<AppEnv> = (c, next) => {
  const origin = c.req.header("origin");
  const own = new URL(c.req.url);
  const { SWARMDEX_LOCAL, SWARMDEX_PUBLIC_URL } = readSettings(c.env);
  // A local server answers to any name that points at it, so a page's own name may be in `Host` too.
  const isOwnName = !SWARMDEX_LOCAL || isLoopback(own.hostname);
  if (origin === undefined || origin === SWARMDEX_PUBLIC_URL || (origin === own.origin && isOwnName)) return next();
  throw new HttpProblem(
    403,
    "forbidden",
    "The Origin header names another site. /mcp takes no requests from its pages",
  );
};
