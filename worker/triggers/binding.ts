import type { InboxObject } from "./inbox.ts";
import type { TriggerObject } from "./object.ts";

declare module "../env.ts" {
  interface Env {
    TRIGGERS: DurableObjectNamespace<TriggerObject>;
    INBOX: DurableObjectNamespace<InboxObject>;
  }
}
