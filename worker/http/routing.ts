// Makes routers that validate requests and describe themselves in OpenAPI.
import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import type { Context, MiddlewareHandler } from "hono";
import { z } from "zod";
import type { Identity } from "../../schema/diagnosis.ts";
import { firstFault } from "../../schema/first-fault.ts";
import { LIMITS } from "../../schema/limits.ts";
import { describeIssues, problemSchema } from "../../schema/problem.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "./problem.ts";

export interface AppEnv {
  Bindings: Env;
  Variables: { caller: Identity; bodyValues?: number };
}
type Router = OpenAPIHono<AppEnv>;

/** A body of fewer values is cheap to refuse even if all are wrong, and is not worth checking twice. */
const MANY_VALUES = 10_000;

const invalid = (error: Pick<z.ZodError, "issues">): HttpProblem =>
  new HttpProblem(422, "invalid_request", describeIssues(error));

function screenLargeBody({ request }: RouteConfig): MiddlewareHandler<AppEnv>[] {
  const media = request?.body?.content["application/json"];
  const schema = media && "schema" in media && media.schema;
  if (!(schema instanceof z.ZodType)) return [];
  return [
    async (c, next) => {
      const issues = (c.var.bodyValues ?? 0) > MANY_VALUES && firstFault(schema, await c.req.json());
      if (issues) throw invalid({ issues });
      await next();
    },
  ];
}

export function createRouter(): Router {
  const router = new OpenAPIHono<AppEnv>({
    defaultHook: (result) => {
      if (!result.success) throw invalid(result.error);
    },
  });
  // Added here, between each route's middleware and its validator, so that no route can forget it.
  const { openapi } = router;
  router.openapi = (route, ...rest) =>
    openapi({ ...route, middleware: [route.middleware ?? [], screenLargeBody(route)].flat() }, ...rest);
  return router;
}

/** For a route that the router does not validate. A repeated parameter is a list, as it is there. */
export function parseQuery<Schema extends z.ZodType>(c: Context, schema: Schema): z.output<Schema> {
  const given = Object.entries(c.req.queries()).map(([name, values]) => [name, values.length > 1 ? values : values[0]]);
  const result = schema.safeParse(Object.fromEntries(given));
  if (!result.success) throw invalid(result.error);
  return result.data;
}

type JsonContent<Schema> = { content: { "application/json": { schema: Schema } } };

export function jsonBody<Schema extends z.ZodType>(schema: Schema): JsonContent<Schema> & { required: true } {
  return { content: { "application/json": { schema } }, required: true };
}

export function jsonAnswer<Schema extends z.ZodType>(
  schema: Schema,
  description: string,
): JsonContent<Schema> & { description: string } {
  return { content: { "application/json": { schema } }, description };
}

/** The `limit` in a list's query. */
export function pageLimit(byDefault: number = LIMITS.pageSize): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().min(1).max(LIMITS.pageSize).default(byDefault);
}

/** Spread into a route's `responses`. */
export const PROBLEMS = {
  default: { content: { "application/problem+json": { schema: problemSchema } }, description: "What went wrong" },
} as const;
