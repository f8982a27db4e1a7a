import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { formatDuration } from "../../schema/format.ts";
import { swarmStatusSchema } from "../../schema/swarm/swarm.ts";
import { useIsLocal, useMay } from "../access.ts";
import { cost, shortRepository } from "../format.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Ago, Heading, Status } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";
import { Progress } from "../swarm/progress.tsx";

const PAGE_SIZE = 50;
const POLL_MS = 3000;

function emptyTitle({ status, needs_person, q, cursor }: Query): string {
  if (cursor) return "There are no older swarms";
  if (q) return `No swarm here matches “${q}”`;
  if (needs_person) return "No swarm needs a person";
  return status ? `No ${status} swarms` : "No swarms yet";
}

function Search({ filter }: { filter: Query }): VNode {
  const [typed, setTyped] = useState("");
  useLayoutEffect(() => setTyped(filter.q ?? ""), [link("swarms", filter)]);
  const search = (text: string): void => location.assign(link("swarms", { ...filter, q: text.trim() }));
  return (
    <form
      class="filters"
      onSubmit={(event) => {
        event.preventDefault();
        search(typed);
      }}
    >
      <label class="wide">
        Search by name, id or repository
        <input type="search" value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
      </label>
      <button type="submit">Search</button>
    </form>
  );
}

export function SwarmsPage({ query: { cursor, ...query } }: { query: Query }): VNode {
  const client = useClient();
  const isLocal = useIsLocal();
  const hasTemplatesToStart = useMay("submit") && !isLocal;
  const status = swarmStatusSchema.safeParse(query.status).data;
  const needsPerson = query.needs_person === "true" || undefined;
  const q = query.q?.trim() || undefined;
  const filter = { status, needs_person: needsPerson && "true", q };
  const page = useResource(
    JSON.stringify([filter, cursor]),
    () => client.swarms({ status, needs_person: needsPerson, q, cursor, limit: PAGE_SIZE }),
    () => POLL_MS,
  );

  return (
    <>
      <Heading title="Swarms">
        {hasTemplatesToStart && (
          <a class="button primary" href={link("templates")}>
            Start a template
          </a>
        )}
      </Heading>
      <nav class="tabs" aria-label="Status">
        {[undefined, ...swarmStatusSchema.options].map((each) => (
          <a key={each} href={link("swarms", { status: each, q })} aria-current={each === status && !needsPerson}>
            {each ?? "all"}
          </a>
        ))}
        <a href={link("swarms", { needs_person: "true", q })} class="as-written" aria-current={needsPerson}>
          Needs a person
        </a>
      </nav>
      <Search filter={filter} />
      <Loaded resource={page}>
        {({ swarms, next_cursor }) => (
          <>
            {swarms.length === 0 ? (
              <Empty title={emptyTitle({ ...filter, cursor })}>
                <code>swarmdex run FILE</code> starts one.
              </Empty>
            ) : (
              <Table
                rows={swarms}
                keyOf={({ id }) => id}
                columns={{
                  Swarm: ({ id, name, reason }) => (
                    <>
                      <a href={link(`swarms/${id}`)}>{name}</a>
                      {reason && <p class="muted clamp">{reason}</p>}
                    </>
                  ),
                  Status: (swarm) => <Status value={swarm.needs_person ? "needs_a_person" : swarm.status} />,
                  Repository: ({ repo }) =>
                    repo ? (
                      <a href={link("swarms", { ...filter, q: repo.url })} title={`Show only ${repo.url}`}>
                        {shortRepository(repo.url)}
                      </a>
                    ) : (
                      "–"
                    ),
                  Subtasks: ({ counts }) => <Progress counts={counts} />,
                  Time: ({ stats }) => formatDuration(stats.wall_time_ms),
                  Cost: ({ stats }) => cost(stats.cost_usd),
                  By: ({ created_by }) => created_by,
                  Started: ({ created_at }) => <Ago time={created_at} />,
                }}
              />
            )}
            <Pager cursor={cursor} next={next_cursor} linkTo={(next) => link("swarms", { ...filter, cursor: next })} />
          </>
        )}
      </Loaded>
    </>
  );
}
