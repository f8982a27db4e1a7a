import { z } from "zod";
import { FORGE_NAMES, type ForgeName } from "../forges.ts";

/** The boolean output that decides a commit status. */
export const statusOutputSchema = z.strictObject({
  subtask: z.string().describe("The subtask that gives the verdict."),
  output: z.string().describe("The name of its boolean output."),
  if_ruled_out: z
    .enum(["success", "failure"])
    .optional()
    .describe("The status if `when` or `unless` rules that subtask out, and a person has skipped nothing."),
});
export type StatusOutput = z.infer<typeof statusOutputSchema>;

/** As a pull request's base, the repository's default branch. Git takes no branch of this name. */
export const DEFAULT_BRANCH = "HEAD";

const pullRequestTargetSchema = z.object({
  base: z.string().describe("`HEAD` stands for the default branch."),
  closes: z.int().nullable(),
  status: z.boolean(),
  catch_up: z
    .string()
    .optional()
    .describe("The swarm adds to an open pull request, and first merges this ref into it."),
});

/** Where on a forge a swarm's progress and outcome are shown. Each part is left out where it is `null`. */
const forgeTargetSchema = z.object({
  /** `owner/name` */
  repository: z.string(),
  installation: z.int().nullable(),
  /** The issue or pull request that gets the one comment. */
  issue: z.int().nullable(),
  /** The commit that gets a status while the swarm runs. */
  sha: z.string().nullable(),
  status_from: statusOutputSchema.optional(),
  /** The pull request to open for the swarm's branch, unless that branch has one. With `status`, its head gets one. */
  pull_request: pullRequestTargetSchema.nullable(),
});
export type ForgeTarget = z.infer<typeof forgeTargetSchema>;

/** How a swarm that came from a template, or that reports to a forge, was started. */
export const sourceSchema = z
  .object({
    template: z.string().nullable().describe("Null for a plain plan that asked for a pull request."),
    trigger: z.enum([...FORGE_NAMES, "webhook", "schedule", "api"]),
    /** Its entry in the delivery log. */
    delivery: z.string().nullable(),
    github: forgeTargetSchema.nullable(),
    gitea: forgeTargetSchema.optional(),
  })
  .meta({ id: "Source" });
export type Source = z.infer<typeof sourceSchema>;

export interface Destination {
  forge: ForgeName;
  target: ForgeTarget;
}

/** The forge that a swarm reports to, and where on it. */
export function destinationOf(source: Source | null | undefined): Destination | null {
  for (const forge of FORGE_NAMES) {
    const target = source?.[forge];
    if (target) return { forge, target };
  }
  return null;
}

/** The fields of a source that hold its destination. */
export function destinationFields(destination: Destination | null): Pick<Source, ForgeName> {
  return { github: null, ...(destination && { [destination.forge]: destination.target }) };
}
