import type { VNode } from "preact";
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";
import { Disclosure } from "../parts/disclosure.tsx";
import { Loaded } from "../parts/states.tsx";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";
import { DiffView } from "./diff-view.tsx";

interface DiffProps {
  swarm: string;
  /** With none, that of the swarm's merge. */
  subtask?: string;
  /** The subtask's work as this round left it. */
  round?: number;
  /** The diff is read again when this changes. */
  commit: string;
}

export function Diff({ swarm, subtask, round, commit }: DiffProps): VNode {
  const client = useClient();
  const resource = useResource(`${swarm} ${subtask} ${commit}`, () => client.diff(swarm, subtask, { round }));
  return (
    <section>
      <h3>Diff</h3>
      <Loaded resource={resource}>{(text) => <DiffView text={text} />}</Loaded>
    </section>
  );
}

/** There is one as soon as the work is merged, even if `verify` then fails. */
export function SwarmDiff({ swarm: { id, steps } }: { swarm: SwarmOverview }): VNode | null {
  const commit = steps.find(({ kind }) => kind === "integrate")?.commit;
  if (!commit) return null;
  return (
    <Disclosure kind="card swarm-diff" summary={<strong>All that the swarm changed</strong>}>
      <Diff swarm={id} commit={commit} />
    </Disclosure>
  );
}
