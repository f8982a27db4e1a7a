// What the routes of one swarm share: its path, who may reach it, and the answer that shows it.
import type { MiddlewareHandler } from "hono";
import { z } from "zod";
import { swarmSchema } from "../../../schema/swarm/swarm.ts";
import { requireScope } from "../../auth/caller.ts";
import { type AppEnv, jsonAnswer, PROBLEMS } from "../../http/routing.ts";
import { requireAccess } from "../access.ts";

export const params = z.object({ id: z.string() });
export const subtaskParams = params.extend({ subtask_id: z.string() });
export const SWARM_ANSWERS = { 200: jsonAnswer(swarmSchema, "The swarm as it is now"), ...PROBLEMS };

const mayReachSwarm: MiddlewareHandler<AppEnv> = async (c, next) => {
  await requireAccess(c.env, c.var.caller, c.req.param("id") ?? "");
  await next();
};
export const asReader = [requireScope("read"), mayReachSwarm];
export const asSubmitter = [requireScope("submit"), mayReachSwarm];
