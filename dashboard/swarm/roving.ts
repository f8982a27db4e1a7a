import type { Point } from "@dagrejs/dagre";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const DIRECTIONS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

interface Roving {
  /** The one item that Tab stops at. It must be rendered even when out of view. */
  current: string | undefined;
  choose(id: string): void;
  onKeyDown(event: KeyboardEvent): void;
}

/** Arrow keys move among the links in `box`, by where they are, so that Tab need not pass through a thousand. */
export function useRoving(box: RefObject<HTMLElement | null>, places: Map<string, Point>, selected?: string): Roving {
  const [chosen, choose] = useState(selected);
  const moved = useRef(false);
  const current = chosen !== undefined && places.has(chosen) ? chosen : places.keys().next().value;
  const element = (): HTMLElement | null | undefined => box.current?.querySelector("a[tabindex='0']");

  useLayoutEffect(() => choose((now) => selected ?? now), [selected]);
  useLayoutEffect(() => {
    if (moved.current) element()?.focus();
    else if (current === selected) element()?.scrollIntoView({ block: "nearest", inline: "nearest" });
    moved.current = false;
  }, [current]);

  function onKeyDown(event: KeyboardEvent): void {
    const [direction, from] = [DIRECTIONS[event.key], places.get(current ?? "")];
    if (!direction || !from || event.altKey || event.metaKey) return;
    let best = { id: current, along: Number.POSITIVE_INFINITY, aside: 0 };
    for (const [id, { x, y }] of places) {
      const along = (x - from.x) * direction.x + (y - from.y) * direction.y;
      const aside = Math.abs(direction.x ? y - from.y : x - from.x);
      if (along <= 0 || (direction.y && aside > 0)) continue;
      if (along < best.along || (along === best.along && aside < best.aside)) best = { id, along, aside };
    }
    event.preventDefault();
    moved.current = best.id !== current;
    choose(best.id);
  }
  return { current, choose, onKeyDown };
}
