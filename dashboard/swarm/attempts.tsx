// The attempts of a subtask or a git step, with the result and the log of the one that is chosen.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Attempt, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { Ago, Block, Status } from "../parts/text.tsx";
import { Log } from "./log.tsx";
import { namer } from "./names.ts";
import { Result } from "./result.tsx";

interface AttemptsProps {
  swarm: SwarmOverview;
  attempts: Attempt[];
  namesRounds?: boolean;
}

export function Attempts({ swarm, attempts, namesRounds }: AttemptsProps): VNode | null {
  const [chosen, choose] = useState<string>();
  const shown = attempts.find(({ attempt_id }) => attempt_id === chosen) ?? attempts.at(-1);
  if (!shown) return null;
  const named = namer(swarm);
  const { result, reason } = shown;
  return (
    <>
      <section>
        <h3>Attempts</h3>
        {attempts.map(({ attempt_id, attempt, round, phase, outcome, runner, started_at }) => (
          <button
            key={attempt_id}
            type="button"
            class="attempt"
            aria-pressed={attempt_id === shown.attempt_id}
            onClick={() => choose(attempt_id)}
          >
            <strong>{attempt}</strong> <Status value={outcome} />{" "}
            <span class="cut">{namesRounds ? `round ${round} ${phase} · ${runner}` : runner}</span>{" "}
            <Ago time={started_at} />
          </button>
        ))}
      </section>
      {!result?.error && <Block title="Why it ended" text={reason && named(reason)} />}
      <Result result={result && { ...result, error: result.error && named(result.error) }} />
      <section>
        <h3>Log</h3>
        <Log key={shown.attempt_id} swarm={swarm.id} attempt={shown.attempt_id} />
      </section>
    </>
  );
}
