// For each forge: what a swarm has reported to it.

import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { FORGE_TITLES } from "../../schema/forges.ts";
import { type ForgeReport, forgeReportSchema } from "../../schema/swarm/forge-report.ts";
import { requireScope } from "../auth/caller.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Forge } from "../forge/forge.ts";
import { FORGES } from "../forge/registry.ts";
import type { Report } from "../forge/report/report.ts";
import { HttpProblem } from "../http/problem.ts";
import { createRouter, jsonAnswer, PROBLEMS } from "../http/routing.ts";
import { requireAccess } from "../swarm/access.ts";

export const reporterRoutes = createRouter();

function describeReport({ comment, pull, failures }: Report): ForgeReport {
  const problems = Object.entries(failures).map(([part, { message, retryAt }]) => ({
    part,
    message,
    retry_at: retryAt === null ? null : new Date(retryAt).toISOString(),
  }));
  return forgeReportSchema.parse({ comment: comment.id, pull_request: pull.found?.number ?? null, problems });
}

function addReportRoute(forge: Forge): void {
  const title = FORGE_TITLES[forge.name];
  reporterRoutes.openapi(
    createRoute({
      method: "get",
      path: `/v1/swarms/{id}/${forge.name}`,
      summary: `See what has been reported to ${title}, and what could not be`,
      middleware: [requireScope("read")],
      request: { params: z.object({ id: z.string() }) },
      responses: { 200: jsonAnswer(forgeReportSchema, "The state of the swarm's report"), ...PROBLEMS },
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      await requireAccess(c.env, c.var.caller, id);
      const report = await objectNamed(c.env.REPORTER, forge.name).report(id);
      if (report) return c.json(describeReport(report), 200);
      const cause = forge.hasCredentials(c.env)
        ? `it has no place on ${title}, or is past its retention period`
        : `the Worker has no credentials for ${title}`;
      throw new HttpProblem(404, "no_report", `There is no report of the swarm "${id}": ${cause}`);
    },
  );
}

for (const forge of FORGES) addReportRoute(forge);
