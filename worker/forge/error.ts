/** The one error of every call to a forge. */
export class ForgeError extends Error {
  constructor(
    message: string,
    /** Whether the same call may succeed later with nothing changed. */
    readonly retryable = false,
    /** Set by a rate limit alone: the time, in ms since the epoch, before which the forge must not be called. */
    readonly retryAt: number | null = null,
    readonly status: number | null = null,
  ) {
    super(message);
  }
}

/** A little over the hour in which GitHub's limits start afresh. */
const LONGEST_PAUSE_MS = 3_660_000;

/** The end of a pause that a forge asks for, cut so that one wrong header cannot stop its work for days. */
export const notTooLate = (time: number): number => Math.min(time, Date.now() + LONGEST_PAUSE_MS);

/** `null` if the forge refuses the call for good with one of these statuses. */
export async function nullIfRefused<Value>(call: Promise<Value>, statuses: readonly number[]): Promise<Value | null> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof ForgeError && !error.retryable && statuses.includes(error.status ?? 0)) return null;
    throw error;
  }
}
