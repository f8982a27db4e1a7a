// How the rest of the Worker calls the source object.
import type { Env } from "../env.ts";
import type { SourceObject } from "./object.ts";

export function sources(env: Env): DurableObjectStub<SourceObject> {
  return env.SOURCES.getByName("sources");
}
