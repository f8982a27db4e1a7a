/** Why a piece of work did not get done. */
export class EdgeError extends Error {
  constructor(
    message: string,
    /** Whether the same call may succeed later with nothing changed. It gets a few more tries. */
    readonly retryable = false,
  ) {
    super(message);
  }
}

/** The model's service is down, throttled or out of money. It has charged nothing, so it may be asked for hours. */
export class ModelOutage extends EdgeError {
  constructor(
    message: string,
    /** The time, in ms since the epoch, before which it is not to be called. */
    readonly retryAt: number | null = null,
  ) {
    super(message, true);
  }
}
