// Shows what `doctor` found.
import { oneLine } from "../../schema/text.ts";
import { table } from "../columns.ts";
import { print } from "../terminal.ts";
import type { Finding } from "./finding.ts";

export function printFindings(findings: readonly Finding[]): void {
  const rows = findings.flatMap(({ status, check, detail, fix }) => [
    [status, check, oneLine(detail)],
    ...(fix ? [["", "", `Fix: ${fix}`]] : []),
  ]);
  print(table(rows).join("\n"));
}
