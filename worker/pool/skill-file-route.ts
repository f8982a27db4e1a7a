// How a runner gets the files of an agent's skills. Its token opens those of its running attempts, and no other.

import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { hashSchema } from "../../schema/catalog/skill-files.ts";
import { DOWNLOAD_ANSWER, download } from "../catalog/downloads.ts";
import { readParts, readStoredFiles } from "../catalog/skill-files.ts";
import { objectNamed } from "../durable/retry.ts";
import { parseAttemptId } from "../exchange.ts";
import { HttpProblem } from "../http/problem.ts";
import { createRouter, PROBLEMS } from "../http/routing.ts";
import { requireRunnersToken } from "./runner-auth.ts";

export const skillFileRoute = createRouter();

skillFileRoute.openapi(
  createRoute({
    method: "get",
    path: "/v1/runners/{id}/attempts/{attempt}/files/{sha256}",
    summary: "Get a file of a skill of a running attempt's agent, with the runner's own token",
    middleware: [requireRunnersToken] as const,
    request: { params: z.object({ id: z.string().max(256), attempt: z.string().max(128), sha256: hashSchema }) },
    responses: { 200: DOWNLOAD_ANSWER, ...PROBLEMS },
  }),
  async (c) => {
    const { id, attempt, sha256 } = c.req.valid("param");
    const address = parseAttemptId(attempt);
    const running = address && (await objectNamed(c.env.SWARMS, address.swarm).skillsOfAttempt(address.ticket));
    if (!running || running.runner !== id) {
      throw new HttpProblem(404, "unknown_attempt", "This runner is running no such attempt");
    }
    for (const skill of running.skills) {
      const file = (await readStoredFiles(c.env, skill)).find((each) => each.sha256 === sha256);
      if (file) return download(readParts(c.env, file), { name: file.path, type: "application/octet-stream", sha256 });
    }
    throw new HttpProblem(404, "unknown_file", "No skill of this attempt's agent has such a file");
  },
);
