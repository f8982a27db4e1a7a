// Globs, matched without a regular expression. The time is at most the glob's length times the name's.

/** Stands for any number of items: `*` among characters, `**` among names. */
export const ANY = Symbol("any");
export type Step = typeof ANY | ((item: string) => boolean);

const MOST_SPELLINGS = 64;
const GLOB_TOKEN = /\\.|\[[!^]?\]?[^[\]]*\]|./gsu;

export const UNREADABLE_GLOB =
  "A glob takes *, **, ?, [a-z] and a few choices such as {a,b}, but no group such as @(a|b). List the names instead";

/** Tests a whole name, whose parts are joined by `/`. `null` if the glob is unreadable: see `pathSpellings`. */
export function globTest(glob: string): ((name: string) => boolean) | null {
  const choices = pathSpellings(glob)?.map((spelling) => spelling.split("/").map(stepOf));
  if (!choices) return null;
  return (name) => {
    const parts = name.split("/");
    return name !== "" && choices.some((steps) => fits(steps, parts));
  };
}

/**
 * People write `*.{pem,key}`, which .gitignore takes literally, so each choice becomes a pattern of its own. `null` if
 * there are too many, or if the pattern has a group such as `@(a|b)`.
 */
export function pathSpellings(pattern: string): string[] | null {
  if (/[?*+@!]\(/.test(pattern)) return null;
  const spellings = [pattern];
  for (const spelling of spellings) {
    const group = [...spelling.matchAll(/\{([^{}]*)\}/g)].find(([whole]) => whole.includes(","));
    if (!group) continue;
    const before = spelling.slice(0, group.index);
    const after = spelling.slice(group.index + group[0].length);
    for (const choice of (group[1] ?? "").split(",")) spellings.push(before + choice + after);
    if (spellings.length > MOST_SPELLINGS) return null;
  }
  return spellings;
}

/** For one part of a glob, between two slashes. */
export function stepOf(part: string): Step {
  return part === "**" ? ANY : nameTest(part);
}

/** A folder may really be called `[id]`, so a pattern also fits its own spelling. */
function nameTest(glob: string): (name: string) => boolean {
  if (!/[*?[\\]/.test(glob)) return (name) => name === glob;
  const steps = (glob.match(GLOB_TOKEN) ?? []).map(characterStep);
  return (name) => name === glob || fits(steps, [...name]);
}

function characterStep(token: string): Step {
  if (token === "*") return ANY;
  if (token === "?") return () => true;
  const [, negation, members] = /^\[([!^]?)(.+)\]$/su.exec(token) ?? [];
  if (members === undefined) {
    const literal = token.replace(/^\\(?=.)/s, "");
    return (character) => character === literal;
  }
  const ranges = [...members.matchAll(/(.)(?:-(.))?/gsu)];
  return (character) => {
    const isMember = ranges.some(([, low = "", high = low]) => low <= character && character <= high);
    return negation ? !isMember : isMember;
  };
}

/** After a mismatch it goes back only to the last wildcard, so the time is at most steps times items. */
export function fits(steps: readonly Step[], items: readonly string[]): boolean {
  let stepIndex = 0;
  let itemIndex = 0;
  let retry: { stepIndex: number; itemIndex: number } | null = null;
  while (itemIndex < items.length) {
    const step = steps[stepIndex];
    if (step === ANY) {
      stepIndex += 1;
      retry = { stepIndex, itemIndex };
    } else if (step?.(items[itemIndex] ?? "")) {
      stepIndex += 1;
      itemIndex += 1;
    } else if (retry) {
      retry.itemIndex += 1;
      stepIndex = retry.stepIndex;
      itemIndex = retry.itemIndex;
    } else {
      return false;
    }
  }
  return steps.slice(stepIndex).every((step) => step === ANY);
}
