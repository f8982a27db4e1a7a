import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface PanelProps {
  title: string;
  closeLink: string;
  children: ComponentChildren;
}

/** Details beside a page. It takes the focus, and Escape gives that back to what opened it. */
export function Panel({ title, closeLink, children }: PanelProps): VNode {
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    panel.current?.focus({ preventScroll: true });
    return () => {
      const isFocusFree = document.activeElement === document.body || document.activeElement?.closest(".panel");
      if (isFocusFree && opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, []);
  useLayoutEffect(() => {
    const close = ({ key }: KeyboardEvent): void => {
      if (key === "Escape" && !document.querySelector("dialog[open]")) location.assign(closeLink);
    };
    addEventListener("keydown", close);
    return () => removeEventListener("keydown", close);
  }, [closeLink]);

  return (
    <aside class="panel" ref={panel} tabIndex={-1} aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        <a class="button quiet" href={closeLink}>
          Close
        </a>
      </div>
      {children}
    </aside>
  );
}
