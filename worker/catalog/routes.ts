import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import {
  agentListSchema,
  CATALOG_LIMITS,
  catalogReadSchema,
  hashSchema,
  singleAgentSchema,
  skillListSchema,
  skillSchema,
  VERSION_HEADER,
} from "../../schema/catalog/catalog.ts";
import { CLOSING_TOKENS } from "../../schema/catalog/summary.ts";
import { spawnedAgentSchema } from "../../schema/runner/spawned-agent.ts";
import { HttpProblem } from "../http/problem.ts";
import { type AppEnv, createRouter, jsonAnswer, PROBLEMS, pageLimit, parseQuery } from "../http/routing.ts";
import { publicOrigin, readModels } from "../settings.ts";
import { findText, readDefinitionFile, readText } from "./contents.ts";
import { DOWNLOAD_ANSWER, download, skillUrl } from "./downloads.ts";
import { describeAgent, describeSkill, pageOf, type TextUrl, withWholeDescription } from "./listing.ts";
import { bodyOf } from "./manifest.ts";
import {
  cacheControlFor,
  indexMiddleware,
  isAnonymous,
  isPublicText,
  PUBLIC_PATHS,
  publicCors,
  READ_MIDDLEWARE,
} from "./public.ts";
import { named, type Reader, readTaggedIndex, recentView } from "./read.ts";
import { findSkillFile, listSkillFiles, readParts } from "./skill-files.ts";
import { spawnForReader } from "./spawn.ts";
import { skillRefOf } from "./view.ts";

const searchQuery = catalogReadSchema.extend({ q: z.string().max(CATALOG_LIMITS.queryCharacters).optional() });
const indexQuery = searchQuery.extend({
  budget: z.coerce.number("Expected a number of tokens").int().min(CLOSING_TOKENS).optional(),
  detail: z.enum(["short", "full"]).default("short"),
});
const WHOLE_INDEX = indexQuery.parse({});
const pageQuery = searchQuery.extend({
  limit: pageLimit(),
  cursor: z.base64url("Expected the next_cursor of an earlier page").optional(),
});
const byName = { params: z.object({ name: z.string() }), query: catalogReadSchema };
const withFile = { ...byName, query: catalogReadSchema.extend({ include: z.literal("file").optional() }) };

const READ = { method: "get" as const, middleware: READ_MIDDLEWARE };
const COMMON_ANSWERS = { 304: { description: "Unchanged since the ETag in If-None-Match" }, ...PROBLEMS };
const MARKDOWN_ANSWER = { content: { "text/markdown": { schema: z.string() } }, description: "Without frontmatter" };
const MARKDOWN_HEADERS = { "content-type": "text/markdown; charset=utf-8", "x-content-type-options": "nosniff" };

export function readerOf(c: Context<AppEnv>): Reader {
  return {
    user: c.req.query("user"),
    project: c.req.query("project"),
    version: c.req.query("version"),
    anonymous: isAnonymous(c),
  };
}

/** A public link names its project, whose layer shows that the text is public. */
function textUrlOf(c: Context<AppEnv>): TextUrl {
  const { anonymous, project } = readerOf(c);
  const query = anonymous && project ? `?${new URLSearchParams({ project })}` : "";
  const origin = publicOrigin(c.env, c.req.url);
  return (hash) => `${origin}/v1/texts/${hash}${query}`;
}

export const catalogRoutes = createRouter();

for (const path of PUBLIC_PATHS) catalogRoutes.use(path, publicCors);

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/agents",
    summary: "List agents, without their prompts",
    request: { query: pageQuery },
    responses: { 200: jsonAnswer(agentListSchema, "One page, by name or best first"), ...COMMON_ANSWERS },
  }),
  async (c) => {
    const query = c.req.valid("query");
    const view = await recentView(c.env, readerOf(c));
    const { page, next_cursor } = pageOf(view.agents, query);
    const textUrl = textUrlOf(c);
    const agents = page.map((agent) => describeAgent(agent, textUrl, readModels(c.env)));
    return c.json({ version: view.version, agents, next_cursor }, 200);
  },
);

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/agents/{name}",
    summary: "Read an agent, without its prompt",
    request: withFile,
    responses: { 200: jsonAnswer(singleAgentSchema, "The agent of the highest layer"), ...COMMON_ANSWERS },
  }),
  async (c) => {
    const { agents } = await recentView(c.env, readerOf(c));
    const agent = await withWholeDescription(c.env, named(agents, "agent", c.req.valid("param").name));
    const file = c.req.valid("query").include && (await readDefinitionFile(c.env, agent.entry));
    return c.json({ ...describeAgent(agent, textUrlOf(c), readModels(c.env)), file }, 200);
  },
);

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/agents/{name}/prompt",
    summary: "Read an agent's prompt",
    request: byName,
    responses: { 200: MARKDOWN_ANSWER, ...COMMON_ANSWERS },
  }),
  async (c) => {
    const { agents } = await recentView(c.env, readerOf(c));
    const { entry } = named(agents, "agent", c.req.valid("param").name);
    return c.body(await readText(c.env, bodyOf(entry)), 200, MARKDOWN_HEADERS);
  },
);

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/agents/{name}/spawn",
    summary: "Read all that it takes to run an agent: its prompt, skills, model and limits",
    request: byName,
    responses: { 200: jsonAnswer(spawnedAgentSchema, "As a runner is given it"), ...COMMON_ANSWERS },
  }),
  async (c) => c.json(await spawnForReader(c.env, readerOf(c), c.req.valid("param").name), 200),
);

// Described and mounted apart, since the router's own validation would be a fifth of a warm read.
catalogRoutes.openAPIRegistry.registerPath({
  method: "get",
  path: "/v1/index",
  summary: "Read the index as text for a model's context",
  request: { query: indexQuery },
  responses: {
    200: { content: { "text/plain": { schema: z.string() } }, description: "A line for each agent" },
    ...COMMON_ANSWERS,
  },
});

catalogRoutes.options("/v1/index", publicCors);
catalogRoutes.get("/v1/index", indexMiddleware, async (c) => {
  const query = c.req.url.includes("?") ? parseQuery(c, indexQuery) : WHOLE_INDEX;
  const reader = { user: query.user, project: query.project, version: query.version, anonymous: isAnonymous(c) };
  const { body, etag, version } = await readTaggedIndex(c.env, reader, query);
  const headers = {
    "content-type": "text/plain; charset=UTF-8",
    "x-content-type-options": "nosniff",
    "cache-control": cacheControlFor(c),
    vary: "authorization",
    etag,
    [VERSION_HEADER]: version,
  };
  return new Response(body, { headers });
});

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/skills",
    summary: "List skills, without their text",
    request: { query: pageQuery },
    responses: { 200: jsonAnswer(skillListSchema, "One page, by name or best first"), ...COMMON_ANSWERS },
  }),
  async (c) => {
    const query = c.req.valid("query");
    const view = await recentView(c.env, readerOf(c));
    const { page, next_cursor } = pageOf(view.skills, query);
    const textUrl = textUrlOf(c);
    return c.json(
      { version: view.version, skills: page.map((skill) => describeSkill(skill, textUrl)), next_cursor },
      200,
    );
  },
);

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/skills/{name}",
    summary: "Read a skill, with its text",
    request: withFile,
    responses: { 200: jsonAnswer(skillSchema, "The skill of the highest layer"), ...COMMON_ANSWERS },
  }),
  async (c) => {
    const { skills, version } = await recentView(c.env, readerOf(c));
    const skill = await withWholeDescription(c.env, named(skills, "skill", c.req.valid("param").name));
    const file = c.req.valid("query").include && (await readDefinitionFile(c.env, skill.entry));
    const text = await readText(c.env, bodyOf(skill.entry));
    const files = (await listSkillFiles(c.env, skillRefOf(skill.entry))).map((each) => ({
      ...each,
      url: skillUrl(c, version, skill.entry.name, "files", each.path),
    }));
    return c.json({ ...describeSkill(skill, textUrlOf(c)), text, files, file }, 200);
  },
);

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/skills/{name}/files/{path}",
    summary: "Download a file of a skill. A slash in its path is written %2F",
    request: { ...byName, params: z.object({ name: z.string(), path: z.string() }) },
    responses: { 200: DOWNLOAD_ANSWER, ...COMMON_ANSWERS },
  }),
  async (c) => {
    const { name, path } = c.req.valid("param");
    const { skills } = await recentView(c.env, readerOf(c));
    const file = await findSkillFile(c.env, skillRefOf(named(skills, "skill", name).entry), path);
    return download(readParts(c.env, file), { name: path, type: "application/octet-stream", sha256: file.sha256 });
  },
);

catalogRoutes.openapi(
  createRoute({
    ...READ,
    path: "/v1/texts/{hash}",
    summary: "Read a prompt or a skill's text by its SHA-256",
    request: { params: z.object({ hash: hashSchema }), query: catalogReadSchema },
    responses: { 200: MARKDOWN_ANSWER, ...COMMON_ANSWERS },
  }),
  async (c) => {
    const { hash } = c.req.valid("param");
    const anonymous = isAnonymous(c);
    const isHidden = anonymous && !(await isPublicText(c.env, c.req.valid("query").project, hash));
    const text = isHidden ? undefined : await findText(c.env, hash);
    if (text === undefined) throw new HttpProblem(404, "unknown_text", `There is no text with the hash ${hash}`);
    // An hour in public, so that a text which was published by mistake does not stay in shared caches.
    const caching = anonymous ? "public, max-age=3600, immutable" : "private, max-age=31536000, immutable";
    return c.body(text, 200, { ...MARKDOWN_HEADERS, "cache-control": caching, etag: `"${hash}"` });
  },
);
