import type { ReadinessObject } from "./object.ts";

declare module "../env.ts" {
  interface Env {
    READINESS: DurableObjectNamespace<ReadinessObject>;
  }
}
