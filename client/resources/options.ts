// The options that the methods of several resources share.
import type { SendOptions } from "../connection.ts";

/** Which user layer and project layer of the catalog to see. */
export type Layers = { user?: string; project?: string };
/** With `version`, the catalog as it was when a list gave that version. */
export type CatalogRead = Layers & { version?: string };
export type Page = { limit?: number; cursor?: string };

export function idempotent(key: string): SendOptions {
  return { headers: { "idempotency-key": key }, repeatable: true };
}
