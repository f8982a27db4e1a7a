import { app } from "./app.ts";
import { DELIVERY_HANDLERS } from "./delivery-handlers.ts";
import { withLastingAlarm } from "./durable/lasting-alarm.ts";
import { EdgeObject as Edge } from "./edge/object.ts";
import type { Env } from "./env.ts";
import { MirrorObject as Mirror } from "./mirror/object.ts";
import { PoolObject as Pool } from "./pool/object.ts";
import { ReporterObject as Reporter } from "./reporter/object.ts";
import { SourceObject as Source } from "./source/object.ts";
import { SwarmObject as Swarm } from "./swarm/object.ts";
import { InboxObject as Inbox } from "./triggers/inbox.ts";
import { TriggerObject as Trigger } from "./triggers/object.ts";

class TriggerWithHandlers extends Trigger {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, DELIVERY_HANDLERS);
  }
}

export const EdgeObject = withLastingAlarm(Edge);
export const InboxObject = withLastingAlarm(Inbox);
export const MirrorObject = withLastingAlarm(Mirror);
export const ReporterObject = withLastingAlarm(Reporter);
export const PoolObject = withLastingAlarm(Pool);
export const SourceObject = withLastingAlarm(Source);
export const SwarmObject = withLastingAlarm(Swarm);
export const TriggerObject = withLastingAlarm(TriggerWithHandlers);
export { ReadinessObject } from "./readiness/object.ts";

// Not the app itself: whoever can reach the Worker by RPC can call every method of this export.
export default { fetch: app.fetch };
