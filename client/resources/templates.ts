// The client's methods for templates, their triggers and the log of deliveries.
import type { z } from "zod";
import { type Preview, type PreviewQuery, previewSchema, type Swarm, swarmSchema } from "../../schema/swarm/swarm.ts";
import {
  type ListedTemplate,
  type SingleTemplate,
  singleTemplateSchema,
  type TemplateStart,
  templateListSchema,
} from "../../schema/templates/api.ts";
import {
  type DeliveryList,
  deliveryDetailSchema,
  deliveryListSchema,
  deliverySchema,
  type Trial,
  type TriggerDelivery,
  type trialRequestSchema,
  trialSchema,
} from "../../schema/templates/deliveries.ts";
import { pathOf } from "../connection.ts";
import { LayerMethods } from "./layers.ts";
import { idempotent, type Layers, type Page } from "./options.ts";

export class TemplateMethods extends LayerMethods {
  async templates(query: Layers = {}): Promise<ListedTemplate[]> {
    return (await this.request("GET", "/v1/templates", { query, schema: templateListSchema })).templates;
  }

  template(name: string, query: Layers = {}): Promise<SingleTemplate> {
    return this.request("GET", `/v1/templates/${encodeURIComponent(name)}`, { query, schema: singleTemplateSchema });
  }

  startTemplate(
    name: string,
    { user, project, ...body }: TemplateStart & Layers = {},
    idempotencyKey: string = crypto.randomUUID(),
  ): Promise<Swarm> {
    const options = { body, query: { user, project }, ...idempotent(idempotencyKey) };
    return this.request("POST", pathOf("templates", name, "swarms"), { ...options, schema: swarmSchema });
  }

  previewTemplate(
    name: string,
    { user, project, prompt, ...body }: TemplateStart & Layers & PreviewQuery = {},
  ): Promise<Preview> {
    const options = { body, query: { user, project, prompt }, repeatable: true };
    return this.request("POST", pathOf("templates", name, "preview"), { ...options, schema: previewSchema });
  }

  /** What an event would start. Nothing is started. */
  testTrigger(body: z.input<typeof trialRequestSchema>): Promise<Trial> {
    return this.request("POST", "/v1/triggers/test", { body, numbersAsWritten: true, schema: trialSchema });
  }

  deliveries(query: Page = {}): Promise<DeliveryList> {
    return this.request("GET", "/v1/deliveries", { query, schema: deliveryListSchema });
  }

  /** In its payload, a number that JavaScript would change, such as 3.10, is a `LosslessNumber`. */
  delivery(id: string): Promise<z.infer<typeof deliveryDetailSchema>> {
    return this.request("GET", pathOf("deliveries", id), { numbersAsWritten: true, schema: deliveryDetailSchema });
  }

  /** Safe to repeat: `again` starts a delivery's swarms anew once. For another start, replay the delivery that it gives. */
  replay(id: string, body: { again?: boolean; project?: string } = {}): Promise<TriggerDelivery> {
    return this.request("POST", pathOf("deliveries", id, "replay"), { body, repeatable: true, schema: deliverySchema });
  }
}
