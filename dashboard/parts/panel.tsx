import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface PanelProps {
  title: string;
  closeLink: string;
  children: ComponentChildren;
}

/** Whether closing would lose what was typed or ticked. A closed dialog's fields are given up already. */
function hasEdits(panel: HTMLElement): boolean {
  const fields = [...panel.querySelectorAll("input"), ...panel.querySelectorAll("textarea")];
  return fields.some((field) => {
    if (field.closest("dialog")) return false;
    const isToggled = field instanceof HTMLInputElement && field.checked !== field.defaultChecked;
    const isTyped = field.type !== "checkbox" && field.type !== "radio" && field.value !== field.defaultValue;
    return isToggled || isTyped;
  });
}

/** Details beside a page. It takes the focus, and Escape gives that back to what opened it, unless it holds edits. */
export function Panel({ title, closeLink, children }: PanelProps): VNode {
  const panel = useRef<HTMLElement>(null);
  const closer = useRef<HTMLAnchorElement>(null);
  const [wasKeptOpen, setKeptOpen] = useState(false);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    panel.current?.focus({ preventScroll: true });
    return () => {
      const isFocusFree = document.activeElement === document.body || document.activeElement?.closest(".panel");
      if (isFocusFree && opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, []);
  useLayoutEffect(() => {
    const close = ({ key, isComposing }: KeyboardEvent): void => {
      if (key !== "Escape" || isComposing || document.querySelector("dialog[open]")) return;
      if (panel.current && hasEdits(panel.current)) {
        setKeptOpen(true);
        closer.current?.focus();
      } else location.assign(closeLink);
    };
    addEventListener("keydown", close);
    return () => removeEventListener("keydown", close);
  }, [closeLink]);

  return (
    <aside class="panel" ref={panel} tabIndex={-1} aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        <a class="button quiet" href={closeLink} ref={closer}>
          Close
        </a>
      </div>
      {wasKeptOpen && (
        <p class="notice pending" role="status">
          Escape keeps what you have entered. Close discards it.
        </p>
      )}
      {children}
    </aside>
  );
}
