// How a runner joins a pool, and how the server lists it.

import { z } from "zod";
import { repoUrlSchema } from "../../git.ts";
import { LIMITS } from "../../limits.ts";
import { poolNameSchema } from "../../swarm/plan.ts";
import { labelSchema } from "../../swarm/subtask.ts";
import { timeSchema } from "../../time.ts";
import { withDefault } from "./with-default.ts";

/** The newest. A runner that names none speaks 1, and gets only work whose result is right without the rest. */
export const PROTOCOL_VERSION = 2;

export const COMMAND_EXECUTOR = "command";

const runnerNameSchema = z.string().regex(/^[\w.-]{1,128}$/, "Expected up to 128 letters, digits, '.', '_' or '-'");

export const registrationSchema = z
  .object({
    name: runnerNameSchema,
    url: withDefault(z.url().max(2048), null),
    capacity: withDefault(z.int().min(1).max(LIMITS.runnerCapacity), 1),
    executors: z.array(z.string().min(1).max(64)).max(16),
    limits: z
      .record(z.string().max(64), z.array(z.string().max(64)).max(32))
      .refine((declared) => Object.keys(declared).length <= 16, "Expected at most 16 executors")
      .nullish()
      .describe("For each executor, the kinds of limit that it enforces. One that is left out enforces none."),
    unsandboxed: z
      .boolean()
      .nullish()
      .describe("It declares `confined` on its owner's word that the machine is itself a sandbox."),
    repos: withDefault(z.array(repoUrlSchema).max(500), []),
    labels: withDefault(z.array(labelSchema).max(100), []),
    pool: withDefault(poolNameSchema, "default"),
    protocol: withDefault(
      z.int().min(1).max(PROTOCOL_VERSION, `This server speaks protocols up to ${PROTOCOL_VERSION}`),
      1,
    ),
    kinds: withDefault(z.array(z.string().max(64)).max(16), ["subtask"]),
  })
  .meta({ id: "RunnerRegistration" });
export type RegistrationInput = z.input<typeof registrationSchema>;
export type Registration = z.output<typeof registrationSchema>;

export const credentialsSchema = z.object({
  id: z.string(),
  secret: z.string(),
  token: z.string(),
  lease_seconds: z.number().positive(),
});
export type RunnerCredentials = z.infer<typeof credentialsSchema>;

const runnerStatusSchema = z
  .object({
    id: z.string(),
    name: z.string(),
    pool: z.string(),
    url: z.string().nullable(),
    capacity: z.int(),
    active: z.int(),
    executors: z.array(z.string()),
    repos: z.array(z.string()),
    labels: z.array(z.string()),
    kinds: z.array(z.string()),
    unsandboxed: z.boolean().describe("It takes confined work and confines nothing, as with `--no-sandbox`."),
    state: z.enum(["ready", "silent", "unreachable", "paused", "draining"]),
    reason: z.string().nullable(),
    last_seen_at: timeSchema,
  })
  .meta({ id: "Runner" });
export type RunnerStatus = z.infer<typeof runnerStatusSchema>;

export const runnerListSchema = z.object({ runners: z.array(runnerStatusSchema) });
