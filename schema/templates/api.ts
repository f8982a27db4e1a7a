import { z } from "zod";
import { planSchema } from "../swarm/plan.ts";
import { givenInputsSchema, inputSchema } from "./inputs.ts";

const listedTemplateSchema = z
  .object({
    name: z.string(),
    description: z.string().nullable(),
    layer: z.string(),
    path: z.string().describe("Its file, within the folder that was deployed."),
    triggers: z.array(z.string()).describe("The keys of its `on` block."),
    inputs: z.record(z.string(), inputSchema),
    has_repo: z.boolean().describe("Whether it names a repository of its own."),
    repo: z
      .object({ url: z.string(), ref: z.string().nullable() })
      .nullable()
      .default(null)
      .describe("That repository."),
  })
  .meta({ id: "Template" });
export type ListedTemplate = z.infer<typeof listedTemplateSchema>;

export const templateListSchema = z.object({ templates: z.array(listedTemplateSchema) });
export const singleTemplateSchema = listedTemplateSchema.extend({
  definition: z.record(z.string(), z.unknown()).describe("Its file, with the defaults filled in."),
});
export type SingleTemplate = z.infer<typeof singleTemplateSchema>;

export const templateStartSchema = z
  .strictObject({
    inputs: givenInputsSchema.optional(),
    repo: planSchema.shape.repo.describe("In place of the template's own."),
  })
  .meta({ id: "TemplateStart" });
export type TemplateStart = z.infer<typeof templateStartSchema>;
