// The part of the API that the dashboard needs for swarms. The list comes from the runs' records, and a request about
// one swarm is passed on to the server of its run.
import { STATUS_CODES } from "node:http";
import { type Context, Hono } from "hono";
import { timingSafeEqual } from "hono/utils/buffer";
import { z } from "zod";
import { LOCAL_IDENTITY } from "../../schema/diagnosis.ts";
import { LIMITS } from "../../schema/limits.ts";
import { describeIssues, type Problem } from "../../schema/problem.ts";
import { type SwarmPage, swarmOverviewSchema, swarmStatusSchema } from "../../schema/swarm/swarm.ts";
import { messageOf } from "../../schema/text.ts";
import { timeSchema } from "../../schema/time.ts";
import { type LocalRun, listRuns } from "../local/runs.ts";
import { localSwarms } from "../reach/local.ts";
import { waitsOnlyForPerson } from "../run/questions.ts";
import type { OpenRuns } from "./open-runs.ts";

const listQuerySchema = z.strictObject({
  status: swarmStatusSchema.optional(),
  needs_person: z.stringbool({ truthy: ["true"], falsy: [] }).optional(),
  q: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(LIMITS.pageSize).default(LIMITS.pageSize),
  /** When the first run of the page was created. */
  cursor: timeSchema.optional(),
});

/** What a request needs to be understood. The rest of its headers are about the browser's own connection. */
const PASSED_ON = ["accept", "content-type", "last-event-id"];
/** These are about the connection to the run's server, whose answer `fetch` has unpacked. */
const NOT_RELAYED = ["connection", "keep-alive", "content-encoding", "content-length", "transfer-encoding"];

function problem(status: number, code: string, detail: string): Response {
  const body: Problem = { type: "about:blank", title: STATUS_CODES[status] ?? "", status, code, detail };
  return Response.json(body, { status, headers: { "content-type": "application/problem+json" } });
}

const whyStopped = (id: string): string => `Stopped: no command is at work on it. To go on: swarmdex resume ${id}`;

async function listPage({ limit, cursor, ...filter }: z.infer<typeof listQuerySchema>): Promise<SwarmPage> {
  const { swarms, stopped = [] } = await localSwarms.list(filter, Number.POSITIVE_INFINITY);
  const rest = swarms.filter(({ created_at }) => cursor === undefined || created_at <= cursor);
  const page = rest.slice(0, limit);
  return {
    swarms: page.map((swarm) => (stopped.includes(swarm.id) ? { ...swarm, reason: whyStopped(swarm.id) } : swarm)),
    next_cursor: rest[limit]?.created_at ?? null,
  };
}

function passedOn({ req }: Context): RequestInit {
  const headers = Object.entries(req.header()).filter(([name]) => PASSED_ON.includes(name));
  return { method: req.method, headers };
}

function relayed({ body, status, headers }: Response): Response {
  return new Response(body, { status, headers: [...headers].filter(([name]) => !NOT_RELAYED.includes(name)) });
}

export function localApi(token: string, runs: OpenRuns): Hono<{ Variables: { run: LocalRun } }> {
  const api = new Hono<{ Variables: { run: LocalRun } }>();

  api.use(async (c, next) => {
    if (await timingSafeEqual(c.req.header("authorization") ?? "", `Bearer ${token}`)) return next();
    return problem(401, "unauthorized", "The token is not valid: `swarmdex dashboard` prints a new link each time");
  });

  api.get("/whoami", (c) => c.json(LOCAL_IDENTITY));

  api.get("/swarms", async (c) => {
    const { data: query, error } = listQuerySchema.safeParse(c.req.query());
    return error ? problem(400, "bad_request", describeIssues(error)) : c.json(await listPage(query));
  });

  api.use("/swarms/:id/*", async (c, next) => {
    const id = c.req.param("id");
    const run = (await listRuns()).find(({ swarm }) => swarm.id === id);
    if (!run) return problem(404, "not_found", `There is no local run "${id}" in this repository`);
    c.set("run", run);
    return next();
  });

  // A run's server cannot tell that nobody attends to it.
  api.get("/swarms/:id/overview", async (c) => {
    const answer = await runs.read(c.var.run, c.req.url, passedOn(c));
    if (!answer.ok || c.var.run.isLive) return relayed(answer);
    const swarm = swarmOverviewSchema.parse(await answer.json());
    const isStopped = swarm.status === "running" && !waitsOnlyForPerson(swarm);
    return c.json(isStopped ? { ...swarm, reason: whyStopped(swarm.id) } : swarm);
  });

  api.get("/swarms/:id/*", async (c) => relayed(await runs.read(c.var.run, c.req.url, passedOn(c))));

  api.post("/swarms/:id/*", async (c) => {
    const body = await c.req.arrayBuffer();
    return relayed(await runs.change(c.var.run, c.req.url, { ...passedOn(c), body }));
  });

  api.all("*", (c) => problem(404, "not_found", `${c.req.method} ${c.req.path} needs a server: these are local runs`));
  api.onError((error) => problem(503, "run_unavailable", messageOf(error)));
  return api;
}
