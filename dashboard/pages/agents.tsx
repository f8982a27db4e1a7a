import type { VNode } from "preact";
import { hasToolRestrictions } from "../../schema/catalog/agent.ts";
import type { ListedAgent } from "../../schema/catalog/catalog.ts";
import { plural } from "../../schema/format.ts";
import { count, UNKNOWN } from "../format.ts";
import { CatalogFilter } from "../parts/catalog-filter.tsx";
import { LayerOf, layersOf, originOf } from "../parts/layers.tsx";
import { Panel } from "../parts/panel.tsx";
import { Empty, Failure, Loaded } from "../parts/states.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Block, Facts, Heading } from "../parts/text.tsx";
import { USAGE_DAYS, UsageByVersion, UsageSummary } from "../parts/usage.tsx";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";

const PAGE_SIZE = 200;
/** A rule of thumb for English. Only index lines are counted, at deploy. */
const BYTES_PER_TOKEN = 4;

const promptTokens = ({ prompt_bytes }: ListedAgent): number => Math.ceil(prompt_bytes / BYTES_PER_TOKEN);

export function AgentsPage({ query: { name, ...query } }: { query: Query }): VNode {
  const client = useClient();
  const { q, cursor } = query;
  const here = link("agents", query);
  const page = useResource(here, () => client.agents({ ...layersOf(query), q, cursor, limit: PAGE_SIZE }));
  // Apart from the list, which is served even while the database of runs is down.
  const usage = useResource("usage", async () => {
    const { agents } = await client.usage({ days: USAGE_DAYS });
    return new Map(agents.map((totals) => [totals.name, totals]));
  });
  const reload = (): void => {
    page.refresh();
    usage.refresh();
  };
  return (
    <>
      <Heading title="Agents" />
      <CatalogFilter page="agents" query={query} searchable reload={reload} />
      <Failure error={usage.error} retry={usage.refresh} />
      <Loaded resource={page}>
        {({ agents, next_cursor }) =>
          agents.length === 0 ? (
            <Empty title="No agent matches">Try fewer or other words.</Empty>
          ) : (
            <>
              <p class="muted">
                {plural(agents.length, "agent")} shown:{" "}
                {count(agents.reduce((sum, each) => sum + (each.index_tokens ?? 0), 0))} tokens in the index, against
                about {count(agents.reduce((sum, each) => sum + promptTokens(each), 0))} in their prompts, which load
                only at spawn.
              </p>
              <Table
                rows={agents}
                keyOf={(agent) => agent.name}
                selected={name}
                columns={{
                  Agent: (agent) => (
                    <>
                      <a href={link("agents", { ...query, name: agent.name })}>{agent.name}</a>
                      <p class="muted clamp">{agent.description}</p>
                    </>
                  ),
                  Layer: (agent) => <LayerOf {...agent} />,
                  Model: ({ resolved_model }) => <code>{resolved_model}</code>,
                  "Index tokens": ({ index_tokens }) => count(index_tokens),
                  "Prompt tokens": (agent) => `≈ ${count(promptTokens(agent))}`,
                  [`Last ${USAGE_DAYS} days`]: (agent) =>
                    usage.value ? <UsageSummary usage={usage.value.get(agent.name)} /> : UNKNOWN,
                }}
              />
              <Pager cursor={cursor} next={next_cursor} linkTo={(next) => link("agents", { ...query, cursor: next })} />
            </>
          )
        }
      </Loaded>
      {name && (
        <Panel key={name} title={name} closeLink={here}>
          <AgentDetail name={name} query={query} />
        </Panel>
      )}
    </>
  );
}

function AgentDetail({ name, query }: { name: string; query: Query }): VNode {
  const client = useClient();
  const layers = layersOf(query);
  const resource = useResource(link(name, layers), () =>
    Promise.all([client.agent(name, layers), client.prompt(name, layers)]),
  );
  return (
    <Loaded resource={resource}>
      {([agent, prompt]) => (
        <>
          <p>{agent.description}</p>
          <Facts
            of={{
              ...originOf(agent),
              Model: agent.resolved_model,
              Tools: hasToolRestrictions(agent) ? agent.allowed_tools.join(", ") : "All",
              "Barred tools": agent.disallowed_tools.join(", "),
              Skills: agent.skills.length > 0 && (
                <span class="links">
                  {agent.skills.map((skill) => (
                    <a key={skill} href={link("skills", { ...layers, name: skill })}>
                      {skill}
                    </a>
                  ))}
                </span>
              ),
              "Most steps": agent.max_steps,
              Tokens: `${count(agent.index_tokens)} in the index, about ${count(promptTokens(agent))} at spawn`,
            }}
          />
          <UsageByVersion name={name} />
          <Block title="Prompt" text={prompt} />
        </>
      )}
    </Loaded>
  );
}
