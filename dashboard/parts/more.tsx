import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format.ts";

interface Portion {
  /** How many to draw. */
  shown: number;
  /** The button that shows more, while there are more. */
  more: VNode | null;
}

/** Draws a long list in portions. Each doubles what is shown, so the end is a few presses away. */
export function usePortion(total: number, first: number, things: string): Portion {
  const [shown, setShown] = useState(first);
  if (total <= shown) return { shown, more: null };

  function showMore({ currentTarget }: { currentTarget: HTMLElement }): void {
    // The last press removes the button, and the keyboard's place with it.
    if (total <= 2 * shown) currentTarget.closest<HTMLElement>("[tabindex]")?.focus({ preventScroll: true });
    setShown(2 * shown);
  }

  const more = (
    <p class="actions more">
      <span class="muted">
        {count(shown)} of {count(total)} {things}
      </span>
      <button type="button" onClick={showMore}>
        Show more {things}
      </button>
    </p>
  );
  return { shown, more };
}
