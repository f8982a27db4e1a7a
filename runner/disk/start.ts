// Lets a runner that is started on a full disk wait for room, where it would otherwise end.
import { existsSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../schema/text.ts";
import { measureShortage, speaksOfFullDisk } from "./shortage.ts";

const RETRY_MS = 5000;

function nearestExisting(folder: string): string {
  return existsSync(folder) ? folder : nearestExisting(path.dirname(folder));
}

export async function onceThereIsRoom<Started>(
  dir: string,
  start: () => Promise<Started>,
  log: (line: string) => void,
): Promise<Started> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await start();
    } catch (error) {
      // The message may not say so: Node reports ENOENT for a recursive `mkdir` that finds no inode.
      const shortage = await measureShortage(nearestExisting(path.resolve(dir)));
      if (shortage === null && !speaksOfFullDisk(messageOf(error))) throw error;
      if (isFirst) log(`warning: this runner starts once its disk has room: ${messageOf(error)}`);
    }
    await sleep(RETRY_MS);
  }
}
