/** How long a `Retry-After` header asks to wait. It is seconds or a date, and anything else asks for nothing. */
export function retryAfterMs(header: string | null | undefined): number {
  if (!header) return 0;
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return Number.isFinite(ms) ? Math.max(0, ms) : 0;
}
