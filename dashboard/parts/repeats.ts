// A control changes the page, so what repeats a press would land on whatever has taken the control's place.

const CONTROLS = "button, a, summary";

const isOnControl = ({ target }: Event): boolean => target instanceof Element && target.closest(CONTROLS) !== null;

function ignore(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

/** Makes a double click or a held Enter count once, all over the page. Text is selected and typed as ever. */
export function ignoreRepeatedPresses(): void {
  let beganOnControl = false;
  function onMouse(event: MouseEvent): void {
    if (event.detail === 1 && event.type === "mousedown") beganOnControl = isOnControl(event);
    if (event.detail > 1 && (beganOnControl || isOnControl(event))) ignore(event);
  }

  let beganInText = false;
  function onKey(event: KeyboardEvent): void {
    if (event.key !== "Enter") return;
    if (!event.repeat) beganInText = event.target instanceof HTMLTextAreaElement;
    else if (!beganInText) ignore(event);
  }

  addEventListener("mousedown", onMouse, { capture: true });
  addEventListener("click", onMouse, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}
