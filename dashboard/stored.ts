// A setting in the browser's local storage, on which all tabs agree.
import { useLayoutEffect, useState } from "preact/hooks";

/** The storage is the truth, and is written only by `store`: a tab that was asleep never puts an old value back. */
export function useStored(key: string): [value: string | null, store: (next: string | null) => void] {
  const [value, setValue] = useState(() => localStorage.getItem(key));
  useLayoutEffect(() => {
    const listening = new AbortController();
    const read = (): void => setValue(localStorage.getItem(key));
    addEventListener("storage", read, { signal: listening.signal });
    // A page that Back takes from the browser's cache has missed the events.
    addEventListener("pageshow", read, { signal: listening.signal });
    return () => listening.abort();
  }, [key]);

  const store = (next: string | null): void => {
    if (next === null) localStorage.removeItem(key);
    else localStorage.setItem(key, next);
    setValue(next);
  };
  return [value, store];
}
