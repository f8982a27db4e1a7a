// Requests that get no answer: the page is told of them, and gives them up in the end.
import { useLayoutEffect, useState } from "preact/hooks";

const OVERDUE_MS = 6000;
const GIVE_UP_MS = 30_000;

const overdue = new Set<Date>();
const changes = new EventTarget();

/** Counts a load as overdue if it takes long. Call the result when it ends, or nobody wants it any more. */
export function watchLoad(): () => void {
  const startedAt = new Date();
  const timer = setTimeout(() => {
    overdue.add(startedAt);
    changes.dispatchEvent(new Event("change"));
  }, OVERDUE_MS);
  return () => {
    clearTimeout(timer);
    if (overdue.delete(startedAt)) changes.dispatchEvent(new Event("change"));
  };
}

/** When the oldest overdue load began, if there is one. */
export function useOverdueSince(): Date | undefined {
  const [since, setSince] = useState<Date>();
  useLayoutEffect(() => {
    const update = (): void => setSince([...overdue][0]);
    changes.addEventListener("change", update);
    return () => changes.removeEventListener("change", update);
  }, []);
  return since;
}

/** Gives up a read whose answer does not begin, so that the next one gets a new connection. */
export async function fetchWithPatience(url: string, init: RequestInit): Promise<Response> {
  if (init.method !== "GET") return fetch(url, init);
  init.signal?.throwIfAborted();
  const request = new AbortController();
  init.signal?.addEventListener("abort", () => request.abort(init.signal?.reason));
  const timer = setTimeout(() => request.abort(new Error("it did not answer")), GIVE_UP_MS);
  try {
    return await fetch(url, { ...init, signal: request.signal });
  } finally {
    clearTimeout(timer);
  }
}
