import type { Assignment } from "../../schema/runner/protocol.ts";
import type { Chance } from "./chance.ts";

/** Those of subtasks, and of the first two items of each that is a group. */
const IDS = Array.from({ length: 10 }, (_, position) => `t${position}`).flatMap((id) => [id, `${id}-1`, `${id}-2`]);

/** What is wrong with one swarm's work for good. Unlike faults these never heal, so only a person gets past them. */
export class Defects {
  /** They always fail. */
  readonly #broken: string[];
  /** They fail until they have a note. */
  readonly #needNote: string[];
  /** They change one and the same file. */
  readonly #rivals: string[];
  /** `verify` fails on any merge that holds their work. */
  readonly poisoned: string[];
  /** Their `check` always fails. */
  readonly neverPassing: string[];
  readonly neverApproved: string[];
  /** If they may, they ask until they have an answer. */
  readonly #unsure: string[];
  readonly baseFailsVerify: boolean;
  /** A rule throws whenever it accepts this subtask's result. */
  readonly cursed: string | null;

  constructor(chance: Chance) {
    const some = (odds: number): string[] => (chance.odds(0.35) ? IDS.filter(() => chance.odds(odds)) : []);
    this.#broken = [...some(0.15), ...(chance.odds(0.3) ? ["resolve-1", "repair-1"] : [])];
    this.#needNote = some(0.15);
    this.#rivals = chance.odds(0.7) ? IDS.filter(() => chance.odds(0.8)) : [];
    this.poisoned = some(0.4);
    this.neverPassing = some(0.2);
    this.neverApproved = some(0.2);
    this.#unsure = some(0.7);
    this.baseFailsVerify = chance.odds(0.05);
    this.cursed = chance.odds(0.08) ? chance.pick(["t0", "t1", "plan"]) : null;
  }

  fails({ kind, subtask }: Assignment): boolean {
    if (kind !== "subtask") return false;
    return this.#broken.includes(subtask.id) || (this.#needNote.includes(subtask.id) && !subtask.context.feedback);
  }

  needsAnswer({ subtask }: Assignment): boolean {
    return this.#unsure.includes(subtask.id) && !subtask.instruction.includes("Answer ");
  }

  fileOf(subtask: string): string {
    return this.#rivals.includes(subtask) ? "shared" : subtask;
  }
}
