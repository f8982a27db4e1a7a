import { useEffect, useRef, useState } from "preact/hooks";
import { isTransient } from "../client/errors.ts";
import { watchLoad } from "./hanging.ts";

const RETRY_MS = 3000;
const SHORTEST_REST_MS = 200;
/** A load that is slow rests this many times as long, so that a large swarm leaves the page and the server free. */
const REST_FACTOR = 3;

export interface Resource<Value> {
  /** The last that was loaded. It stays while a later load fails. */
  value: Value | undefined;
  error: unknown;
  refresh(): void;
}

type State<Value> = { key: string; value?: Value; error?: unknown };

/** Loads whenever `key` changes, on `refresh`, and every `pollMs` while the page is seen. One load runs at a time. */
export function useResource<Value>(
  key: string,
  load: (previous: Value | undefined) => Promise<Value>,
  pollMs: (value: Value) => number | null = () => null,
): Resource<Value> {
  const [state, setState] = useState<State<Value>>({ key });
  const latest = useRef({ load, pollMs });
  latest.current = { load, pollMs };
  const refresh = useRef(() => {});

  useEffect(() => {
    const ended = new AbortController();
    let value: Value | undefined;
    let timer: number | undefined;
    let isLoading = false;
    let isRefreshWanted = false;
    let restUntil = 0;
    let endWatch = (): void => {};

    function schedule(delayMs: number | null): void {
      clearTimeout(timer);
      if (delayMs !== null) timer = setTimeout(run, Math.max(delayMs, restUntil - performance.now()));
    }

    async function run(): Promise<void> {
      if (document.hidden && value !== undefined) return;
      isLoading = true;
      isRefreshWanted = false;
      const startedAt = performance.now();
      endWatch = watchLoad();
      let error: unknown;
      let nextMs: number | null;
      try {
        value = await latest.current.load(value);
        nextMs = latest.current.pollMs(value);
      } catch (cause) {
        error = cause;
        nextMs = isTransient(cause) ? RETRY_MS : null;
      }
      endWatch();
      if (ended.signal.aborted) return;
      setState({ key, value, error });
      isLoading = false;
      const tookMs = error ? 0 : performance.now() - startedAt;
      const restMs = Math.max(SHORTEST_REST_MS, REST_FACTOR * tookMs);
      restUntil = performance.now() + Math.min(RETRY_MS, restMs);
      schedule(isRefreshWanted ? 0 : nextMs);
    }

    refresh.current = () => {
      isRefreshWanted = true;
      if (!isLoading) schedule(0);
    };
    document.addEventListener("visibilitychange", refresh.current, { signal: ended.signal });
    void run();
    return () => {
      ended.abort();
      endWatch();
      clearTimeout(timer);
    };
  }, [key]);

  const { value, error } = state.key === key ? state : ({ key } as State<Value>);
  return { value, error, refresh: () => refresh.current() };
}
