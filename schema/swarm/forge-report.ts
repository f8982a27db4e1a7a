import { z } from "zod";
import { timeSchema } from "../time.ts";

export const forgeReportSchema = z
  .object({
    comment: z.int().nullable().describe("The id of the swarm's comment."),
    pull_request: z.int().nullable().describe("The number of the pull request that has the swarm's branch."),
    problems: z.array(
      z.object({
        part: z.enum(["pull_request", "comment", "status"]),
        message: z.string(),
        retry_at: timeSchema.nullable().describe("Null once it has been given up."),
      }),
    ),
  })
  .meta({ id: "ForgeReport" });
export type ForgeReport = z.infer<typeof forgeReportSchema>;
