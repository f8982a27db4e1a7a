import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { type ShownStatus, statusLabel } from "../../schema/swarm/wording.ts";
import { withVisibleControls } from "../../schema/text.ts";
import { plainText } from "../format.ts";

export function Heading({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  useEffect(() => {
    document.title = `${title} · swarmdex`;
  }, [title]);
  return (
    <div class="heading">
      <h1>{title}</h1>
      {children}
    </div>
  );
}

/** The word is always there, so colour is never the only sign. */
export function Status({ value }: { value: string }): VNode {
  return <span class={`status ${value}`}>{value.replaceAll("_", " ")}</span>;
}

export function SubtaskStatus({ value }: { value: ShownStatus }): VNode {
  // A delivery can be `skipped` too, but not by a person.
  const kind = value === "skipped" ? "skipped by_a_person" : value;
  return <span class={`status ${kind}`}>{statusLabel(value).replace("_", " ")}</span>;
}

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto", style: "short" });

export function Ago({ time }: { time: string }): VNode {
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["second", 1];
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {relative.format(-Math.floor(seconds / size), unit)}
    </time>
  );
}

/** Those without a value are left out. */
export function Facts({ of, kind = "facts" }: { of: Record<string, ComponentChildren>; kind?: string }): VNode {
  const known = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl class={kind}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface BlockProps {
  title: string;
  text: string | null | undefined;
}

/** For output, which is shown without a terminal's codes. */
export function Block({ title, text }: BlockProps): VNode | null {
  if (!text) return null;
  return (
    <section>
      <h3>{title}</h3>
      <pre>{plainText(text)}</pre>
    </section>
  );
}

/** For what will be run, or told to an agent. Nothing of it is left out. */
export function ExactBlock({ title, text }: BlockProps): VNode {
  return <Block title={title} text={text && withVisibleControls(text)} />;
}
