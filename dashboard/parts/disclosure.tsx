import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

interface DisclosureProps {
  kind: string;
  summary: ComponentChildren;
  /** It also opens when this becomes true, unless a person has closed it. */
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** A section that folds. What is in it is neither drawn nor fetched until it is open. */
export function Disclosure({ kind, summary, startsOpen = false, children }: DisclosureProps): VNode {
  const [toggled, setToggled] = useState<boolean>();
  const isOpen = toggled ?? startsOpen;
  return (
    <details class={`disclosure ${kind}`} open={isOpen} onToggle={(event) => setToggled(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
