// The files that a sandboxed process sees, as bubblewrap's arguments. Of the rules that cover a path the deepest wins.
import { lstatSync, mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { followLinks, isWithin, type Link } from "../paths.ts";

interface Mount {
  /** A `private` folder is the attempt's own, and stands in for one of the host's, such as the home. */
  kind: "readable" | "writable" | "private" | "hidden";
  source: string;
  target: string;
}

/** Of two rules for the same path, the later wins. */
export class FileView {
  readonly #mounts = new Map<string, Mount>();
  readonly #links = new Map<string, Link>();

  /** Shows what exists of `files` at the same paths, with the links that lead there. */
  show(kind: "readable" | "writable", files: readonly string[]): void {
    for (const file of files) {
      const found = followLinks(file);
      if (!found) continue;
      const planted = found.links.find(({ at }) => this.#around(at)?.kind === "writable");
      if (planted)
        throw new Error(`The sandbox does not follow ${planted.at}, a link that the attempt could have made`);
      this.#mounts.set(found.real, { kind, source: found.real, target: found.real });
      for (const link of found.links) this.#links.set(link.at, link);
    }
  }

  /** Shows `source` under another path. */
  place(kind: "readable" | "private", source: string, target: string): void {
    const found = kind === "private" ? followLinks(target) : null;
    const real = found?.real ?? target;
    this.#mounts.set(real, { kind, source, target: real });
    for (const link of found?.links ?? []) this.#links.set(link.at, link);
  }

  hide(files: readonly string[]): void {
    for (const file of files) {
      const real = followLinks(file)?.real;
      if (real) this.#mounts.set(real, { kind: "hidden", source: real, target: real });
    }
  }

  /** How a path appears inside, or `hidden` if it does not. Ask once all the rules are given. */
  kindOf(file: string): Mount["kind"] {
    const real = followLinks(file)?.real ?? file;
    this.#dropIdleRules();
    return (this.#mounts.get(real) ?? this.#around(real))?.kind ?? "hidden";
  }

  /** Also makes the mount points that lie in private folders. */
  toArguments(): string[] {
    const mounts = this.#dropIdleRules();
    const covers = mounts.filter(({ kind, source }) => kind === "hidden" && statSync(source).isDirectory());
    return [
      ...mounts.flatMap((mount) => this.#mountArguments(mount)),
      ...[...this.#links.values()].flatMap((link) => this.#linkArguments(link)),
      ...["--proc", "/proc", "--dev", "/dev"],
      // Last, since the mount points of deeper rules are made in them.
      ...[...covers.map(({ target }) => target), "/"].flatMap((target) => ["--remount-ro", target]),
    ];
  }

  /** The nearest rule above `file`. */
  #around(file: string): Mount | undefined {
    if (file === "/") return undefined;
    const parent = path.dirname(file);
    return this.#mounts.get(parent) ?? this.#around(parent);
  }

  /** Gives the rules that are left, outermost first. */
  #dropIdleRules(): Mount[] {
    const outermostFirst = [...this.#mounts.values()].sort((a, b) => a.target.length - b.target.length);
    for (const mount of outermostFirst) if (!this.#changesAnything(mount)) this.#mounts.delete(mount.target);
    return outermostFirst.filter(({ target }) => this.#mounts.has(target));
  }

  #changesAnything({ kind, source, target }: Mount): boolean {
    const outer = this.#around(target)?.kind;
    if (kind === "hidden") return outer === "readable" || outer === "writable";
    return kind !== outer || source !== target;
  }

  #mountArguments({ kind, source, target }: Mount): string[] {
    const isFolder = statSync(source).isDirectory();
    if (kind === "hidden") return isFolder ? ["--tmpfs", target] : ["--ro-bind", "/dev/null", target];
    const outer = this.#around(target);
    if (outer?.kind === "private") {
      const point = clearWayTo(target, outer);
      if (isFolder) makeFolder(point);
      else if (!lstatSync(point, { throwIfNoEntry: false })?.isFile()) replace(point, () => writeFileSync(point, ""));
    }
    return [kind === "readable" ? "--ro-bind" : "--bind", source, target];
  }

  #linkArguments({ at, to }: Link): string[] {
    const outer = this.#around(at);
    if (!outer || outer.kind === "hidden") return ["--symlink", to, at];
    if (outer.kind === "private") {
      const point = clearWayTo(at, outer);
      replace(point, () => symlinkSync(to, point));
    }
    return [];
  }
}

/**
 * Makes the folders above `target` in a private folder, and gives its path on the host. An earlier process may have
 * left a link there, which bubblewrap would follow while it can still reach the whole machine.
 */
function clearWayTo(target: string, folder: Mount): string {
  const point = path.join(folder.source, path.relative(folder.target, target));
  const makeParent = (file: string): void => {
    const parent = path.dirname(file);
    if (isWithin(folder.source, parent)) return;
    makeParent(parent);
    makeFolder(parent);
  };
  makeParent(point);
  return point;
}

function makeFolder(folder: string): void {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) replace(folder, () => mkdirSync(folder));
}

function replace(file: string, create: () => void): void {
  rmSync(file, { recursive: true, force: true });
  create();
}
