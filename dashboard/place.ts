// Where the reader is: a new page starts from the top, and Back returns to the scroll and the link that were left.
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { currentRoute } from "./route.ts";

interface Place {
  scroll: number;
  /** The address of the link that had the focus. */
  link: string | null;
}

/** A mark of the history's current entry. An entry that has none is new, and gets one. */
function markOfEntry(): number {
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  return history.state;
}

/** Opening a panel or changing a filter stays on the page. */
function currentPage(): string {
  const { page, id, query } = currentRoute();
  return JSON.stringify([page, id, query.cursor]);
}

/** The page loads after it is shown, so this tries again as it fills, until it is whole or the reader acts. */
function returnTo({ scroll, link }: Place, main: HTMLElement, left: AbortSignal): void {
  const filling = new MutationObserver(() => {
    const followed = link === null ? null : main.querySelector<HTMLElement>(`a[href="${CSS.escape(link)}"]`);
    followed?.focus({ preventScroll: true });
    scrollTo(0, scroll);
    const isLoading = main.querySelector(".loading") !== null;
    if (!isLoading) filling.disconnect();
  });
  filling.observe(main, { childList: true, subtree: true });
  const stop = (): void => filling.disconnect();
  left.addEventListener("abort", stop);
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, stop, { signal: left });
}

/** Call it before `useRoute`, so that it sees the old page before the new one is drawn. */
export function usePlace(main: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    history.scrollRestoration = "manual";
    const places = new Map<number, Place>();
    let shown = { mark: markOfEntry(), page: currentPage(), left: new AbortController() };

    function move(): void {
      const before = shown;
      before.left.abort();
      places.set(before.mark, { scroll: scrollY, link: document.activeElement?.getAttribute("href") ?? null });
      shown = { mark: markOfEntry(), page: currentPage(), left: new AbortController() };
      if (shown.page === before.page || !main.current) return;
      // As after a page load, the keyboard and a screen reader start again from the top.
      main.current.focus({ preventScroll: true });
      scrollTo(0, 0);
      const place = places.get(shown.mark);
      if (place) returnTo(place, main.current, shown.left.signal);
    }

    addEventListener("hashchange", move);
    return () => removeEventListener("hashchange", move);
  }, []);
}
