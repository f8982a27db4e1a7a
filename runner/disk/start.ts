// Lets a runner that is started on a full disk wait for room, where it would otherwise end.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../schema/text.ts";
import { speaksOfFullDisk } from "./shortage.ts";

const RETRY_MS = 5000;

export async function onceThereIsRoom<Started>(
  start: () => Promise<Started>,
  log: (line: string) => void,
): Promise<Started> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await start();
    } catch (error) {
      if (!speaksOfFullDisk(messageOf(error))) throw error;
      if (isFirst) log(`warning: this runner starts once its disk has room: ${messageOf(error)}`);
    }
    await sleep(RETRY_MS);
  }
}
