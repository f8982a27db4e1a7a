// Fills a template's texts with values from an event and from inputs.
import { isLosslessNumber } from "lossless-json";
import { spell } from "../swarm/compiled.ts";
import { fillDrafts, toValue, type Value } from "../swarm/fill.ts";
import { placeholdersIn, replacePlaceholders, splitText, WELL_FORMED_PATH } from "../swarm/placeholders.ts";

/** The placeholders that get a value. A template that an earlier release took may hold others, which stay text. */
export function filledPathsIn(text: string): string[] {
  return placeholdersIn(text).filter((path) => WELL_FORMED_PATH.test(path));
}

export function replaceFilled(text: string, replace: (path: string) => string): string {
  return replacePlaceholders(text, (path) => (WELL_FORMED_PATH.test(path) ? replace(path) : null));
}

/** Whether `text` has double braces that no start replaces with a value, as in a workflow's `${{ github.sha }}`. */
export function hasUnfilledBraces(text: string): boolean {
  return replaceFilled(text, () => " ").includes("{{");
}

/** The words of the template's author, which include an `item` of a list that is written out. */
export function ownText(text: string, item: string | null = null): string {
  return replaceFilled(text, (path) => (path === "item" && item !== null ? item : " "));
}

export type Values = (path: string) => Value;

/** Reads each path of `scope` once, however many subtasks use it. With `forPrompt`, an event's text is untrusted. */
export function valuesOf(scope: object, forPrompt: boolean): Values {
  const known = new Map<string, Value>();
  const read = (path: string): Value =>
    toValue(valueAt(scope, path) ?? "", { forPrompt, isOutside: path.startsWith("event") });
  return (path) => {
    const value = known.get(path) ?? read(path);
    known.set(path, value);
    return value;
  };
}

/** What a path such as `a.0.b` leads to, or `undefined`. */
export function valueAt(root: object, path: string): unknown {
  return path.split(".").reduce<unknown>(ownProperty, root);
}

function ownProperty(parent: unknown, key: string): unknown {
  if (typeof parent !== "object" || parent === null || isLosslessNumber(parent)) return undefined;
  return Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined;
}

/** Fills a text of the swarm itself, which takes no reference, and cuts the values to fit. */
export function fillSetting(text: string, values: Values, maxBytes: number): string {
  const draft = splitText(text, (path) => (WELL_FORMED_PATH.test(path) ? values(path) : null));
  return spell(fillDrafts([draft], maxBytes).flat());
}
