// How the rest of the Worker calls the source object.
import { objectNamed, type Retrying } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import type { SourceObject } from "./object.ts";

export function sources(env: Env): Retrying<DurableObjectStub<SourceObject>> {
  return objectNamed(env.SOURCES, "sources");
}
