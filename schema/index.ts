export {
  createSubagentIndex,
  hasToolRestrictions,
  isToolAllowed,
  loadPrompt,
  type Models,
  type PromptLoaders,
  type PromptSource,
  priority,
  resolveModel,
  type SubagentIndex,
  subagentIndexSchema,
  toSummaryLine,
} from "./agent.ts";
export type { SwarmEvent } from "./events.ts";
export { canRun, complete, createSubTask, start } from "./lifecycle.ts";
export { type PlanInput, planSchema } from "./plan.ts";
export type { Problem } from "./problem.ts";
export type { Assignment, Delivery as RunnerDelivery, RegistrationInput, ReportInput } from "./protocol.ts";
export { assignStages } from "./stages.ts";
export { type SubTask, type SubTaskInput, type SubTaskResult, subtaskSchema } from "./subtask.ts";
export { type Swarm, swarmSchema } from "./swarm.ts";
export { needsWorktree } from "./worktree-rule.ts";
