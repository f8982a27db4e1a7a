import type { ComponentChildren, VNode } from "preact";
import { useId, useRef } from "preact/hooks";

interface ConfirmProps {
  label: string;
  question: string;
  /** For the button in the dialog, where `label` is too long for it. */
  confirmLabel?: string;
  disabled: boolean;
  /** Call `clear` once the server has taken the fields. After a refusal they stay, for another try. */
  onConfirm(fields: FormData, clear: () => void): void;
  /** What it will do, and any fields. */
  children: ComponentChildren;
}

/** A button that asks first. */
export function Confirm({ label, question, confirmLabel = label, disabled, onConfirm, children }: ConfirmProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const headingId = useId();
  return (
    <>
      <button type="button" disabled={disabled} onClick={() => dialog.current?.showModal()}>
        {label}
      </button>
      <dialog ref={dialog} aria-labelledby={headingId}>
        <form method="dialog" onSubmit={({ currentTarget: form }) => onConfirm(new FormData(form), () => form.reset())}>
          <h2 id={headingId}>{question}</h2>
          {children}
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Back
            </button>
            <button type="submit" class="primary">
              {confirmLabel}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
