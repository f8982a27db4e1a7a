/** Waits for `work`, but no longer than `ms`. The timer is cleared, so that it keeps no object awake. */
export async function atMost(ms: number, work: Promise<void>): Promise<void> {
  const { promise: late, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(() => resolve(), ms);
  await Promise.race([work, late]).finally(() => clearTimeout(timer));
}
