// The paths in rules such as `Read(secrets/**)`: patterns as in .gitignore, with Claude Code's prefixes.
import { ANY, fits, pathSpellings, type Step, stepOf } from "../glob.ts";

/** `//path` starts at the file system's root and `~/path` at the home folder. The rest start at the checkout. */
type Anchor = "root" | "home" | "checkout";

export interface Path {
  anchor: Anchor;
  names: string[];
}

export type PathTest = (path: Path) => boolean;

export function parsePath(text: string): Path {
  const anchor = text.startsWith("//") ? "root" : /^~(?:\/|$)/.test(text) ? "home" : "checkout";
  const names: string[] = [];
  for (const name of text
    .normalize()
    .split("/")
    .slice(anchor === "home" ? 1 : 0)) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return { anchor, names };
}

/** A ban ignores letter case, as some file systems do, and one on `secrets/**` holds at any depth. */
export function bannedPaths(pattern: string): PathTest {
  const { anchor, names } = parsePath(pattern.toLowerCase());
  const isOneName = names.length === 1 || (names.length === 2 && names[1] === "**");
  const atAnyDepth = anchor === "checkout" && !pattern.startsWith("/") && isOneName;
  const steps = stepsOf(names, atAnyDepth);
  // `//**/.env` holds wherever the checkout lies.
  const holdsEverywhere = anchor !== "checkout" && names[0] === "**";
  return (path) => {
    const lowered = path.names.map((name) => name.toLowerCase());
    return (path.anchor === anchor || holdsEverywhere) && fits(steps, lowered);
  };
}

export function grantedPaths(pattern: string): PathTest {
  const tests = (pathSpellings(pattern) ?? []).map((spelling): PathTest => {
    const { anchor, names } = parsePath(spelling);
    const steps = stepsOf(names, anchor === "checkout" && !spelling.includes("/"));
    return (path) => path.anchor === anchor && path.names[0] !== ".." && fits(steps, path.names);
  });
  return (path) => tests.some((test) => test(path));
}

/** A pattern that fits a folder fits all that is in it. */
function stepsOf(names: readonly string[], atAnyDepth: boolean): Step[] {
  const steps = names.map(stepOf);
  return atAnyDepth ? [ANY, ...steps, ANY] : [...steps, ANY];
}
