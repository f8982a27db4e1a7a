import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { useStored } from "../stored.ts";

const KEY = "swarmdex.theme";

export function ThemeSwitch(): VNode {
  const [chosen, setTheme] = useStored(KEY);
  const theme = chosen ?? "light dark";
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  return (
    <select class="quiet" aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="light dark">Auto</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
