// Reserves a swarm's part of the daily cap before its agents start, and gives back what they leave.
import PQueue from "p-queue";
import { within } from "../durable/at-most.ts";
import type { CapAnswer, CapRequest, CapUse } from "./rules/reservations.ts";

/** A claim may wait for a release and then for its own call, and the pool waits 15 s for a claim. */
const PATIENCE_MS = 4000;
const REST_AFTER_FAILURE_MS = 10_000;

/** The record that all swarms share. Each call replaces what the swarm had there, so it is safe to repeat. */
export interface CapLedger {
  declare(use: CapUse): Promise<void>;
  /** Declares `use` with a part of what is free added to it. */
  reserve(capUsd: number, use: CapUse, request: CapRequest): Promise<CapAnswer>;
}

export class DailyCap {
  /** A release between a reservation and the start of its agents would give their money back. */
  readonly #turns = new PQueue({ concurrency: 1 });
  #nextTryAt = 0;
  /** What the ledger has, if that is known. */
  #declared: string | null = null;

  constructor(
    readonly usd: number,
    private readonly ledger: CapLedger,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** `start` gets `null` if the ledger does not answer: a running swarm does not depend on D1 being up. */
  async reserve<Value>(
    use: () => CapUse,
    request: CapRequest,
    start: (answer: CapAnswer | null) => Value,
  ): Promise<Value> {
    if (Date.now() < this.#nextTryAt) return start(null);
    return this.#turns.add(async () => start(await this.#tryToReserve(use(), request)));
  }

  /** Brings the ledger up to date. Rejects if it could not. */
  release(use: () => CapUse): Promise<void> {
    return this.#turns.add(async () => {
      const current = use();
      const figures = JSON.stringify({ ...current, revision: null });
      if (figures === this.#declared) return;
      this.#declared = null;
      await within(PATIENCE_MS, this.ledger.declare(current));
      this.#declared = figures;
    });
  }

  async #tryToReserve(use: CapUse, request: CapRequest): Promise<CapAnswer | null> {
    this.#declared = null;
    try {
      return await within(PATIENCE_MS, this.ledger.reserve(this.usd, use, request));
    } catch (error) {
      this.onError(error);
      this.#nextTryAt = Date.now() + REST_AFTER_FAILURE_MS;
      return null;
    }
  }
}
