// Gives an attempt a worktree and runs `setup` there, or with `setup_inputs` reuses what an earlier run of it left.
import { rm } from "node:fs/promises";
import { messageOf } from "../../schema/text.ts";
import type { Execution } from "../executors/executor.ts";
import type { Clone } from "../git/clone.ts";
import { type GivenRefs, refsToGive } from "../git/given-refs.ts";
import { Worktree } from "../git/worktree.ts";
import type { SetupSlot } from "../setup/cache.ts";
import { setupKey } from "../setup/key.ts";
import { watchSetup } from "../setup/stored-setup.ts";
import { type Attempt, sandboxesOf, workspaceOf } from "./attempt.ts";
import { requireCommandExecutor, runSetup } from "./execution.ts";

export interface OwnWorktree {
  worktree: Worktree;
  /** Does nothing if the workspace has no `setup`. */
  setUp(execution: Execution): Promise<void>;
  /** Call it in the attempt's clean-up, unless the worktree must stay. */
  remove(): Promise<void>;
}

export async function openWorktree(attempt: Attempt, clone: Clone, commit: string): Promise<OwnWorktree> {
  const { setup } = workspaceOf(attempt);
  const refs = await refsToGive(clone, workspaceOf(attempt), attempt.signal);
  const slot = await borrowSlot(attempt, clone, commit);
  if (setup && slot) return openInSlot(attempt, { clone, commit, refs, setup, slot });
  const worktree = await Worktree.create(clone, attempt.assignment.attempt_id, {
    commit,
    refs,
    sandboxes: sandboxesOf(attempt),
  });
  attempt.onCleanUp(() => worktree.closeSandbox());
  return {
    worktree,
    async setUp(execution) {
      if (setup) await runSetup(attempt, setup, execution);
    },
    remove: () => worktree.remove(),
  };
}

async function borrowSlot(attempt: Attempt, clone: Clone, commit: string): Promise<SetupSlot | null> {
  const { assignment, resources } = attempt;
  const { setup: command, setup_inputs: inputs } = workspaceOf(attempt);
  if (!command || !inputs) return null;
  requireCommandExecutor(attempt, "setup");
  const { env } = assignment.subtask;
  const { confined } = assignment;
  const key = await setupKey({ clone, commit, command, inputs, env, copied: resources.copyFiles, confined });
  if (key) return resources.setups.borrow(key, assignment.swarm_id);
  attempt.log(`The set-up is not reused: no committed file matches setup_inputs (${inputs.join(", ")})\n`);
  return null;
}

interface SlotUse {
  clone: Clone;
  commit: string;
  refs: GivenRefs;
  setup: string;
  slot: SetupSlot;
}

async function openInSlot(attempt: Attempt, use: SlotUse): Promise<OwnWorktree> {
  const { setups } = attempt.resources;
  const { clone, commit, refs, slot } = use;
  let isRemoved = false;
  let announceReturn = (): void => {};
  attempt.onCleanUp(async () => {
    // A worktree that stays, with work that is not pushed, goes on taking up the slot's path.
    if (!isRemoved) setups.discard(slot);
    setups.giveBack(slot);
    announceReturn();
  });
  const worktree = await Worktree.createNamed(clone, slot.worktreeName, {
    commit,
    refs,
    sandboxes: sandboxesOf(attempt),
  });
  attempt.onCleanUp(() => worktree.closeSandbox());
  let holdsSetup = false;

  return {
    worktree,
    async setUp(execution) {
      const isReused = await reuse(attempt, slot);
      if (!isReused) await runAndStore(attempt, use, worktree, execution);
      holdsSetup = true;
      // The next attempt starts before this one is cleaned up, and should wait for the slot rather than set up anew.
      attempt.onCleanUp(async () => {
        slot.comingBack = new Promise((resolve) => {
          announceReturn = resolve;
        });
      });
    },
    async remove() {
      // The note goes first, or after a kill the files that were moved out would be taken for deleted by the attempt.
      await rm(worktree.noteFile, { force: true });
      await worktree.closeSandbox();
      await worktree.stopProcesses().catch(() => setups.discard(slot));
      if (holdsSetup) await slot.stored?.moveOut();
      await worktree.remove();
      isRemoved = true;
    },
  };
}

/** Empties the slot if what it holds cannot be used here. */
async function reuse({ resources, signal, log }: Attempt, slot: SetupSlot): Promise<boolean> {
  const { stored } = slot;
  if (!stored) return false;
  try {
    if (!(await stored.fitsWorktree())) throw new Error("this commit differs where the set-up writes");
    await stored.repair(signal);
  } catch (error) {
    signal.throwIfAborted();
    log(`The set-up runs again: ${messageOf(error)}\n`);
    resources.setups.discard(slot);
    return false;
  }
  await stored.moveIn().catch((error: unknown) => {
    resources.setups.discard(slot);
    throw error;
  });
  log("The set-up is reused, since its inputs are the same.\n");
  return true;
}

async function runAndStore(attempt: Attempt, use: SlotUse, worktree: Worktree, execution: Execution): Promise<void> {
  const { assignment, resources, signal, log } = attempt;
  const { commit, setup, slot } = use;
  const logNotKept = (error: unknown): void => log(`The set-up is not kept for reuse: ${messageOf(error)}\n`);
  const findOutputs = await watchSetup(worktree, execution).catch(logNotKept);
  // What belongs to this one attempt must not shape what later attempts get.
  const { SWARMDEX_ATTEMPT, SWARMDEX_ROUND, SWARMDEX_CONTEXT, SWARMDEX_OUTPUTS, ...env } = execution.env;
  await runSetup(attempt, setup, { ...execution, env });
  if (!findOutputs) return;
  slot.onlyForSwarm = commit === workspaceOf(attempt).base ? null : assignment.swarm_id;
  await findOutputs()
    .then((outputs) => resources.setups.store(slot, outputs, signal))
    .catch(logNotKept);
  signal.throwIfAborted();
}
