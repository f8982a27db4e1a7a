import type { SourceObject } from "./object.ts";

declare module "../env.ts" {
  interface Env {
    SOURCES: DurableObjectNamespace<SourceObject>;
  }
}
