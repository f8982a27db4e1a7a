// What servers that share one daily cap have spent: a folder for each day in UTC, with a file for each server.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import writeFileAtomic from "write-file-atomic";

export interface Ledger {
  root: string;
  /** This server's file. No other writes it. */
  account: string;
}

const today = (): string => new Date().toISOString().slice(0, 10);
const amountIn = (file: string): number => (existsSync(file) && Number(readFileSync(file, "utf8"))) || 0;

export function addSpend({ root, account }: Ledger, usd: number): void {
  const day = today();
  const file = path.join(root, day, account);
  mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(file, String(amountIn(file) + usd));
  const earlierDays = readdirSync(root).filter((each) => each < day);
  for (const each of earlierDays) rmSync(path.join(root, each), { recursive: true, force: true });
}

/** Today's spend of all the other servers. */
export function spentByOthers({ root, account }: Ledger): number {
  const folder = path.join(root, today());
  // A name with a dot is a write in progress.
  const others = existsSync(folder)
    ? readdirSync(folder).filter((name) => name !== account && !name.includes("."))
    : [];
  return others.reduce((sum, name) => sum + amountIn(path.join(folder, name)), 0);
}
