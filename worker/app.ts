import { swarmFileJsonSchema } from "../schema/json-schema.ts";
import { discoveryRoutes } from "./catalog/discovery.ts";
import { catalogRoutes } from "./catalog/routes.ts";
import { dashboardRoutes } from "./dashboard/routes.ts";
import { deployRoutes } from "./deploy/routes.ts";
import { sourceRoutes } from "./deploy/source-routes.ts";
import { versionRoutes } from "./deploy/version-routes.ts";
import { forgeCheckRoutes } from "./forge/check-routes.ts";
import { drainBody } from "./http/body.ts";
import { HttpProblem, problemResponse } from "./http/problem.ts";
import { createRouter } from "./http/routing.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { runnerRoutes } from "./pool/routes.ts";
import { readinessRoutes } from "./readiness/routes.ts";
import { reporterRoutes } from "./reporter/routes.ts";
import { readSettings } from "./settings.ts";
import { historyRoutes } from "./swarm/history/routes.ts";
import { swarmCommandRoutes } from "./swarm/routes/commands.ts";
import { swarmReadRoutes } from "./swarm/routes/read.ts";
import { swarmSubmitRoutes } from "./swarm/routes/submit.ts";
import { templateRoutes } from "./templates/routes.ts";
import { tokenRoutes } from "./tokens/routes.ts";
import { triggerRoutes } from "./triggers/routes.ts";

export const app = createRouter();

app.use(async (c, next) => {
  if (!readSettings(c.env).SWARMDEX_TOKEN) {
    throw new HttpProblem(503, "not_configured", "No admin token is configured: set the SWARMDEX_TOKEN secret");
  }
  await next();
});

app.get("/healthz", (c) => c.json({ status: "ok" }));
app.get("/swarm.schema.json", (c) => c.json(swarmFileJsonSchema(), 200, { "access-control-allow-origin": "*" }));
app.route("/", readinessRoutes);
app.route("/", catalogRoutes);
app.route("/", discoveryRoutes);
app.route("/", deployRoutes);
app.route("/", versionRoutes);
app.route("/", sourceRoutes);
app.route("/", forgeCheckRoutes);
app.route("/", dashboardRoutes);
app.route("/", swarmSubmitRoutes);
app.route("/", swarmReadRoutes);
app.route("/", swarmCommandRoutes);
app.route("/", reporterRoutes);
app.route("/", templateRoutes);
app.route("/", historyRoutes);
app.route("/", mcpRoutes);
app.route("/", runnerRoutes);
app.route("/", tokenRoutes);
app.route("/", triggerRoutes);

app.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
app.doc31("/v1/openapi.json", {
  openapi: "3.1.0",
  info: { title: "swarmdex", version: "1" },
  security: [{ bearer: [] }],
});

app.notFound((c) => {
  throw new HttpProblem(404, "not_found", `There is no ${c.req.method} ${c.req.path}`);
});

app.onError(async (error, c) => {
  await drainBody(c.req.raw).catch(() => undefined);
  return problemResponse(error);
});
