// A subtask's rounds, each with what was said in it, its diff and its cost.
import type { VNode } from "preact";
import { formatCost } from "../../schema/format.ts";
import type { Round } from "../../schema/swarm/rounds.ts";
import { roundTexts } from "../../schema/swarm/wording.ts";
import { plainText } from "../format.ts";
import { Disclosure } from "../parts/disclosure.tsx";
import { Status } from "../parts/text.tsx";
import { Diff } from "./diff.tsx";

interface RoundsProps {
  swarm: string;
  subtask: string;
  rounds: Round[];
}

export function Rounds({ swarm, subtask, rounds }: RoundsProps): VNode {
  const lastEnded = rounds.findLast(({ outcome }) => outcome !== "running");
  return (
    <section class="rounds" aria-label="Rounds">
      <h3>Rounds</h3>
      {rounds.map((round) => (
        <RoundDetail
          key={round.round}
          swarm={swarm}
          subtask={subtask}
          round={round}
          startsOpen={round === lastEnded || round === rounds.at(-1)}
        />
      ))}
    </section>
  );
}

interface RoundProps extends Omit<RoundsProps, "rounds"> {
  round: Round;
  startsOpen: boolean;
}

function RoundDetail({ swarm, subtask, round, startsOpen }: RoundProps): VNode {
  const summary = (
    <>
      <strong>Round {round.round}</strong> <Status value={round.outcome} />{" "}
      {round.cost_usd !== null && <span class="muted cost">{formatCost(round.cost_usd)}</span>}
    </>
  );
  return (
    <Disclosure kind="boxed round" summary={summary} startsOpen={startsOpen}>
      {roundTexts(round).map(({ title, text }) => (
        <section key={title}>
          <h3>{title}</h3>
          {text.trim() !== "" && <pre>{plainText(text)}</pre>}
        </section>
      ))}
      {round.commit && <Diff swarm={swarm} subtask={subtask} round={round.round} commit={round.commit} />}
    </Disclosure>
  );
}
