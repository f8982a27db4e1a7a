import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";

/** A reader, or a crash, finds the old content or the new. A given `mode` holds whatever the umask is. */
export function replaceFile(file: string, content: string, mode?: number): void {
  mkdirSync(path.dirname(file), { recursive: true });
  const draft = path.join(path.dirname(file), `.swarmdex-${randomUUID()}.tmp`);
  try {
    writeFileSync(draft, content, { flag: "wx", mode });
    if (mode !== undefined) chmodSync(draft, mode);
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
