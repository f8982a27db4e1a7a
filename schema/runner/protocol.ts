// All that a runner and the server say to each other.
// Unknown keys are dropped, not refused, so that either side of the protocol can be newer than the other.

export * from "./protocol/assignment.ts";
export * from "./protocol/delivery.ts";
export * from "./protocol/registration.ts";
export * from "./protocol/report.ts";
export * from "./protocol/result.ts";
