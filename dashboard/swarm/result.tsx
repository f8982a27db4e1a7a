import type { VNode } from "preact";
import { formatCost, formatDuration } from "../../schema/format.ts";
import type { SubTaskResult } from "../../schema/swarm/subtask.ts";
import { totalTokens } from "../../schema/swarm/usage.ts";
import {
  changedFileLines,
  outputLines,
  resultText,
  SIDE_WORK_HEADING,
  sideWorkLines,
} from "../../schema/swarm/wording.ts";
import { count } from "../format.ts";
import { Block, Facts } from "../parts/text.tsx";

export function Result({ result }: { result: SubTaskResult | null }): VNode | null {
  if (!result) return null;
  const { execution_time_ms, cost_usd, usage, steps, tool_calls, commit, ref } = result;
  return (
    <>
      <Block title="Error" text={result.error} />
      <Block title="Result" text={resultText(result)} />
      <Block title="Outputs" text={outputLines(result).join("\n")} />
      <Block title={SIDE_WORK_HEADING} text={sideWorkLines(result).join("\n")} />
      <Block title="Changed files" text={changedFileLines(result).join("\n")} />
      <Facts
        of={{
          Took: execution_time_ms !== null && formatDuration(execution_time_ms),
          Cost: cost_usd !== null && formatCost(cost_usd),
          Tokens: usage && count(totalTokens(usage)),
          Steps: steps,
          "Tool calls": tool_calls,
          Commit: commit && <code>{commit}</code>,
          Ref: ref && <code>{ref}</code>,
        }}
      />
    </>
  );
}
