/** Safeguards to take out of the bundle, to show that the simulation misses them. The source is not touched. */
export const MUTANTS = {
  fencing: {
    file: "worker/swarm/rules/attempt-log.ts",
    from: 'return attempt.outcome === "running";',
    to: "return true;",
  },
  "slot-release": { file: "worker/pool/rules/state.ts", from: "pool.slots.get(lease.runner)?.delete(lease);", to: "" },
  "spent-tickets": { file: "worker/swarm/rules/attempts.ts", from: "spendTicket(tx, loss);", to: "" },
  "stored-change": {
    file: "worker/swarm/rules/attempt-log.ts",
    from: "tx.update(task, cost_usd === null ? {} : { cost_usd: (task.state.cost_usd ?? 0) + cost_usd });",
    to: "",
  },
  reload: { file: "worker/swarm/shell.ts", from: "this.#swarm = indexSwarm(this.ports.reload());", to: "" },
  invalidation: {
    file: "worker/swarm/rules/operations/invalidate.ts",
    from: "fallout.outdated.push(task)",
    to: "null",
  },
  check: { file: "worker/swarm/rules/outcome.ts", from: "check && !check.passed", to: "false" },
  verdict: { file: "worker/swarm/rules/outcome.ts", from: "outputs.approved ?", to: "true ?" },
  "earlier-rounds": { file: "worker/swarm/rules/work.ts", from: "(before?.commit ?? null)", to: "null" },
  feedback: { file: "worker/swarm/rules/decide.ts", from: "tx.update(task, { feedback });", to: "" },
  "round-limit": { file: "worker/swarm/rules/decide.ts", from: "roundsUsed(task) >= node.max_rounds", to: "false" },
  shares: { file: "worker/swarm/rules/shares.ts", from: "free -= share[unit] ?? 0;", to: ";" },
  holds: { file: "worker/swarm/rules/transition.ts", from: "outbox.held = this.revision;", to: "" },
  outage: { file: "worker/swarm/rules/policy.ts", from: "if (outage !== null) return outage.service;", to: "" },
  advice: { file: "worker/swarm/rules/next-steps.ts", from: "...stepsForGit(swarm), ", to: "" },
  "back-off-alarm": { file: "worker/swarm/shell.ts", from: "this.swarm.delayedUntil", to: "null" },
};
