// A layer's source: the folder on a forge's branch that a push deploys, and what became of the last push.
import { z } from "zod";
import { forgeNameSchema } from "../forges.ts";
import { refSchema } from "../git.ts";
import { changeSchema, reviewSchema } from "./changes.ts";

/** Lists in a stored report are cut to this many entries. `omitted` counts the rest. */
export const SOURCE_REPORT_ENTRIES = 200;

function tidyFolder(path: string): string {
  const segments = path.split("/").filter((segment) => segment !== "" && segment !== ".");
  return segments.join("/");
}

/** `./agents/` is `agents`, and the repository's root is the empty text. */
const folderSchema = z
  .string()
  .max(1024)
  .refine(
    (path) => !/[\p{Cc}\\]/u.test(path) && !path.split("/").includes(".."),
    "Expected a folder inside the repository, with / between its parts, such as agents or .claude",
  )
  .transform(tidyFolder);

const branchSchema = refSchema
  .transform((branch) => branch.replace(/^refs\/heads\//, ""))
  .refine((branch) => !branch.startsWith("refs/"), "Expected a branch, such as main");

export const sourceRequestSchema = z.strictObject({
  repository: z.string().trim().min(1).max(2048).describe("`owner/name`, or a URL that it is cloned from."),
  forge: forgeNameSchema.optional().describe("By default the forge of the URL, or the only one that is set up."),
  branch: branchSchema.optional().describe("By default the repository's default branch, as it is now."),
  path: folderSchema.default("agents").describe("The folder to deploy. `.` is the whole repository."),
  replace: z.boolean().optional().describe("As in a deploy. It holds for the first deploy alone."),
});
export type SourceRequest = z.input<typeof sourceRequestSchema>;

const sourceBindingSchema = z.object({
  forge: forgeNameSchema,
  repository: z.string().describe("`owner/name`"),
  branch: z.string(),
  path: z.string().describe("Empty for the repository's root."),
});
export type SourceBinding = z.infer<typeof sourceBindingSchema>;

const sourceDeploySchema = z
  .object({
    commit: z.string().nullable().describe("`null` if the branch could not be read."),
    outcome: z
      .enum(["deployed", "unchanged", "withheld", "failed"])
      .describe("`failed` means that the folder could not be read or published. `error` says why."),
    error: z.string().nullable(),
    loaded: z.int().describe("How many definitions were read."),
    changes: z.array(changeSchema),
    refused: reviewSchema.shape.refused.describe("Files that were left out. The others are deployed."),
    warnings: reviewSchema.shape.warnings,
    withheld: reviewSchema.shape.withheld,
    omitted: z.int().default(0).describe("How many changes, refusals and warnings are not listed."),
    finished_at: z.iso.datetime(),
  })
  .meta({ id: "SourceDeploy" });
export type SourceDeploy = z.infer<typeof sourceDeploySchema>;

const layerSourceSchema = sourceBindingSchema
  .extend({
    layer: z.string(),
    created_by: z.string(),
    created_at: z.iso.datetime(),
    deploying: z.boolean().describe("The branch is being read, or waits to be read again."),
    last_deploy: sourceDeploySchema.nullable(),
  })
  .meta({ id: "LayerSource" });
export type LayerSource = z.infer<typeof layerSourceSchema>;

/** The answer of a layer's own route: the source, and the webhook that the forge needs for it. */
export const connectedSourceSchema = layerSourceSchema.extend({
  webhook: z.object({
    url: z.string(),
    secret_setting: z.string().describe("The name of the server's setting that holds the webhook's secret."),
    has_secret: z.boolean().describe("Whether that setting is set. Without it every push is refused."),
  }),
});
export type ConnectedSource = z.infer<typeof connectedSourceSchema>;

export const sourceListSchema = z.object({ sources: z.array(layerSourceSchema).describe("In order of layer.") });

/** As in `acme/shop@main:agents`. */
export function describeSource({ repository, branch, path }: SourceBinding): string {
  return `${repository}@${branch}:${path || "."}`;
}

/** One word for a list. A deploy that left files out does not pass for a clean one. */
export function stateOfSource({ deploying, last_deploy }: LayerSource): string {
  if (!last_deploy) return "deploying";
  if (last_deploy.outcome === "failed" || last_deploy.outcome === "withheld") return last_deploy.outcome;
  if (deploying) return "deploying";
  return last_deploy.refused.length > 0 ? "files_refused" : last_deploy.outcome;
}
