import { objectNamed, type Retrying } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import type { MirrorObject } from "./object.ts";

declare module "../env.ts" {
  interface Env {
    MIRROR: DurableObjectNamespace<MirrorObject>;
  }
}

export function mirrorOf(env: Env): Retrying<DurableObjectStub<MirrorObject>> {
  return objectNamed(env.MIRROR, "mirror");
}
