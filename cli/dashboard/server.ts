// Serves the dashboard on loopback, over the local runs of this repository.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { DASHBOARD_FILES, DASHBOARD_SECURITY } from "../../schema/dashboard.ts";
import { packageFile } from "../package-files.ts";
import { UserError } from "../user-error.ts";
import { localApi } from "./api.ts";
import { OpenRuns } from "./open-runs.ts";

const LOOPBACK = "127.0.0.1";

interface Dashboard {
  url: string;
  /** New each time, and kept only in memory. */
  token: string;
  /** Interrupts and saves the work that the page set going. */
  stop(): Promise<void>;
}

export async function startDashboard(port: number): Promise<Dashboard> {
  const token = randomBytes(32).toString("base64url");
  const runs = new OpenRuns();
  const app = new Hono().use(secureHeaders(DASHBOARD_SECURITY));
  for (const { path, name, type } of DASHBOARD_FILES) {
    const text = readFileSync(packageFile("dist/dashboard", `${name}.txt`), "utf8");
    app.get(path, (c) => c.body(text, 200, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-cache" }));
  }
  app.route("/v1", localApi(token, runs));

  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, LOOPBACK), "listening").catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === "EADDRINUSE" ? "the port is already in use" : error.message;
    throw new UserError(`Cannot listen on ${LOOPBACK}:${port}: ${cause}`);
  });
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    token,
    stop() {
      server.close().closeAllConnections();
      return runs.close();
    },
  };
}
