import { app } from "./app.ts";

export { EdgeObject } from "./edge/object.ts";
export { ReporterObject } from "./github/object.ts";
export { PoolObject } from "./pool/object.ts";
export { SwarmObject } from "./swarm/object.ts";
export { TriggerObject } from "./triggers/object.ts";

// Not the app itself: whoever can reach the Worker by RPC can call every method of this export.
export default { fetch: app.fetch };
