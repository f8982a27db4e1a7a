// A disk that really fills is in test/sandbox/full-disk.test.ts.
import { expect, test } from "vitest";
import { describeShortage, speaksOfFullDisk } from "../../runner/disk/shortage.ts";

const TERABYTE = { bsize: 4096, blocks: 2 ** 28, bavail: 2 ** 27, files: 2 ** 26, ffree: 2 ** 25 };

test.each([
  [{ bavail: 2 ** 16 }, null],
  [{ bavail: 2 ** 16 - 1 }, "its disk is full: /r has less than 256 MiB free"],
  [{ ffree: 4999 }, "its disk is full: /r has fewer than 5000 inodes free"],
  [{ blocks: 25_600, bavail: 1300 }, null],
  [{ blocks: 25_600, bavail: 1200 }, "its disk is full: /r has less than 5 MiB free"],
  [{ blocks: 0, bavail: 0, files: 0, ffree: 0 }, null],
])("a disk with %j gives %j", (counts, shortage) => {
  expect(describeShortage("/r", { ...TERABYTE, ...counts })).toBe(shortage);
});

test.each([
  ["ENOSPC: no space left on device, write", true],
  ["git add failed: \nfatal: unable to write loose object file: Disk quota exceeded", true],
  ["git push failed: remote: fatal: write error: No space left on device", false],
  ["exited with code 1", false],
])("%j speaks of this machine's disk: %j", (message, expected) => {
  expect(speaksOfFullDisk(message)).toBe(expected);
});
