import type { Assignment, ConflictReport } from "../../schema/runner/protocol.ts";
import { attemptId } from "../../worker/exchange.ts";
import type { StoredSwarm, TaskRecord } from "../../worker/swarm/rules/records.ts";
import type { Defects } from "./defects.ts";
import { sinceFreshStart } from "./round-invariants.ts";
import type { World } from "./world.ts";

const BASE = "b".repeat(40);
/** The tip of a swarm's branch after someone else has pushed to it. */
const MOVED_BASE = "c".repeat(40);

/** The edits of all its rounds so far. What a resolver leaves unfinished is not built on. */
function savedOf(task: TaskRecord): string[] {
  const isKept = ({ judgement }): boolean => (task.node.role === "resolver" ? judgement === "accepted" : judgement);
  const kept = task.state.work ? sinceFreshStart(task).filter(isKept) : [];
  return kept.flatMap(({ report }) => report.commit ?? []);
}

function acceptedOf(task: TaskRecord): string[] {
  return task.state.status === "completed" ? savedOf(task) : [];
}

/** A remote in which a commit is the set of edits that it holds, each named by the commit that made it. */
export class GitModel {
  readonly #edits = new Map<string, string[]>([
    [BASE, []],
    [MOVED_BASE, []],
  ]);
  readonly #authors = new Map<string, string>();
  readonly #refs = new Map<string, string>();
  readonly #verified = new Set<string>();

  constructor(private readonly world: World) {}

  /** Does an assignment's git work, and returns the commit to report. */
  perform({ kind, subtask, workspace }: Assignment, edits: boolean): string | null {
    if (!workspace) return null;
    if (kind === "resolve") return workspace.ref ? MOVED_BASE : BASE;
    const { merge, branch, push_ref, base, conflicts } = workspace;
    const commits = workspace.mode === "worktree" && (edits || conflicts === "keep");
    if (kind === "subtask" && !commits) return null;
    let commit = merge[0] ?? base;
    if (kind === "subtask" || merge.length > 1) {
      commit = this.#edits.size.toString(16).padStart(40, "0");
      this.#edits.set(commit, [...this.#editsIn(merge), ...(kind === "subtask" ? [commit] : [])]);
      this.#authors.set(commit, subtask.id);
    }
    if (kind === "integrate" && workspace.verify) this.#verified.add(commit);
    this.#refs.set(branch ?? push_ref, commit);
    return commit;
  }

  /** Two edits of one file conflict unless some commit of the merge holds both already. */
  findConflict(merge: string[], defects: Defects): ConflictReport | null {
    const rivals = this.#editsIn(merge).filter((edit) => defects.fileOf(this.#authors.get(edit)) === "shared");
    const holders = (edit: string): string[] => merge.filter((head) => this.#editsIn([head]).includes(edit));
    for (const first of rivals) {
      const second = rivals.find((other) => !holders(other).some((head) => holders(first).includes(head)));
      if (second) return { files: ["shared"], ours: holders(first).slice(0, 1), theirs: holders(second).slice(0, 1) };
    }
    return null;
  }

  failsVerify(merge: string[], defects: Defects): boolean {
    const authors = this.#editsIn(merge).map((edit) => this.#authors.get(edit));
    return defects.baseFailsVerify || authors.some((author) => defects.poisoned.includes(author));
  }

  checkAssignment({ kind, attempt_id, subtask, workspace }: Assignment, stored: StoredSwarm): void {
    const { header, tasks, progress } = stored;
    if (!workspace || kind === "resolve") return;
    for (const { ref, commit } of workspace.sources) {
      this.world.check(this.#refs.get(ref) === commit, "a source ref holds its commit", ref);
    }
    // The graph may have changed since an attempt that arrives after its end was made.
    const own = tasks.find(({ state }) => attemptId(header.id, state.history.at(-1)?.ticket) === attempt_id);
    if (own?.state.status !== "running") return;
    this.world.check(workspace.base === progress.base, "work starts from the base commit", subtask.id);
    if (kind === "publish") {
      this.world.check(workspace.merge.join() === progress.commit, "only the accepted merge is published");
      return;
    }
    const subtasks = tasks.filter((task) => task.node.kind === "subtask");
    const behind = new Set(kind === "integrate" ? subtasks.map((task) => task.node.position) : own.state.dependencies);
    for (const position of behind) for (const next of tasks[position].state.dependencies) behind.add(next);
    const expected = subtasks.filter((task) => behind.has(task.node.position)).flatMap(acceptedOf);
    if (kind === "subtask") expected.push(...savedOf(own));
    const holds = this.#editsIn(workspace.merge).join() === expected.sort().join();
    this.world.check(holds, "work starts from its own and all accepted commits behind it, and no other", subtask.id);
  }

  checkDelivered({ tasks, progress, config }: StoredSwarm): void {
    const subtasks = tasks.filter(({ node, state }) => node.kind === "subtask" && !state.withdrawn);
    const accepted = subtasks.flatMap(acceptedOf);
    const tip = progress.branch === null ? progress.base : (this.#refs.get(progress.branch) ?? "unpublished");
    const merged = this.#editsIn([tip]).join() === accepted.sort().join() && tip === (progress.commit ?? progress.base);
    this.world.check(merged, "completed means merged and published", progress);
    const isAllSkipped = subtasks.every(({ node, state }) => node.role || node.for_each || state.skipped_by);
    const foundNothing = subtasks.some(
      ({ state }) => state.skipped_by === "condition" || state.list?.items.length === 0,
    );
    const hadNothingToDo = progress.branch === null && (isAllSkipped || foundNothing);
    this.world.check(!config.verify || hadNothingToDo || this.#verified.has(tip), "completed means verified", progress);
    if (progress.branch) this.world.count("branch_published");
  }

  #editsIn(commits: string[]): string[] {
    return [...new Set(commits.flatMap((commit) => this.#edits.get(commit) ?? ["unknown"]))].sort();
  }
}
