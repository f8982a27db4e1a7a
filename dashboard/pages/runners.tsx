import type { VNode } from "preact";
import { UNKNOWN } from "../format.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Ago, Heading, Status } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";

const POLL_MS = 3000;

export function RunnersPage(): VNode {
  const client = useClient();
  const resource = useResource(
    "runners",
    () => client.runners(),
    () => POLL_MS,
  );
  return (
    <>
      <Heading title="Runners" />
      <Loaded resource={resource}>
        {(runners) =>
          runners.length === 0 ? (
            <Empty title="No runner is registered">
              On a machine that can push to your repository, run{" "}
              <code>swarmdex runner --repo URL --executors claude,command</code>.
            </Empty>
          ) : (
            <Table
              rows={runners}
              keyOf={({ id }) => id}
              columns={{
                Runner: ({ name, pool, url }) => (
                  <>
                    <strong>{name}</strong>
                    <p class="muted">
                      Pool {pool}, {url ?? "dials out"}
                    </p>
                  </>
                ),
                State: ({ state, reason }) => (
                  <>
                    <Status value={state} />
                    {reason && state !== "silent" && <p class="muted">{reason}</p>}
                  </>
                ),
                Load: ({ active, capacity }) => (
                  <span class="progress">
                    <span class="bar">
                      <span class="running" style={{ width: `${(100 * active) / capacity}%` }} />
                    </span>
                    {active}/{capacity}
                  </span>
                ),
                Executors: ({ executors, unsandboxed }) => (
                  <>
                    {executors.join(", ")}
                    {unsandboxed && <p class="muted">unsandboxed</p>}
                  </>
                ),
                Labels: ({ labels }) => labels.join(", ") || UNKNOWN,
                Repositories: ({ repos }) => repos.join(", ") || UNKNOWN,
                "Last contact": ({ last_seen_at }) => <Ago time={last_seen_at} />,
              }}
            />
          )
        }
      </Loaded>
    </>
  );
}
