const KIB = 1024;
const MIB = 1024 * KIB;

export const LIMITS = {
  swarmBytes: 8 * MIB,
  subtasks: 10_000,
  dependencies: 100_000,
  labelSets: 100,
  /** A subtask is one row, and rows stop at 2 MB in D1 and in Durable Objects. */
  subtaskBytes: 1.5 * MIB,
  instructionBytes: 256 * KIB,
  goalBytes: 128 * KIB,
  shellBytes: 16 * KIB,
  /** Linux starts no process with a longer `NAME=value`, counting the NUL that ends it. */
  variableBytes: 128 * KIB,
  resultBytes: 256 * KIB,
  changedFiles: 100,
  rounds: 20,
  outputs: 32,
  outputsBytes: 256 * KIB,
  checkOutputBytes: 8 * KIB,
  questionBytes: 8 * KIB,
  subtaskNotesBytes: 64 * KIB,
  swarmNotesBytes: 4 * MIB,
  diffBytes: 256 * KIB,
  errorBytes: 16 * KIB,
  dependencyResultsBytes: 512 * KIB,
  answerTextBytes: 4 * MIB,
  layerDefinitions: 10_000,
  fileBytes: MIB,
  webhookAssignments: 100,
  webhookBytes: 4 * MIB,
  reportResults: 1000,
  reportBytes: 4 * MIB,
  /** Of each kind, in one attempt. A model that read a full context every second would take a week and more. */
  attemptTokens: 1e12,
  attemptCostUsd: 1e9,
  runnerCapacity: 10_000,
  waitSeconds: 30,
  pageSize: 1000,
  /** Of any request's body, and so of any file that becomes one. */
  jsonValues: 1_000_000,
  jsonDepth: 64,
} as const;

/** Each follows its subject, such as "The body" or "The file". */
export const TOO_MANY_VALUES = `holds more than the limit of ${formatCount(LIMITS.jsonValues)} values`;
export const TOO_DEEP = `is nested deeper than the limit of ${LIMITS.jsonDepth} levels`;

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function formatBytes(bytes: number): string {
  return bytes >= MIB ? `${bytes / MIB} MiB` : `${bytes / KIB} KiB`;
}
