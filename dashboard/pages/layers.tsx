// The catalog's layers, each with its versions, their differences and a rollback.
import type { VNode } from "preact";
import { selectionOf } from "../../schema/catalog/catalog.ts";
import type { LayerVersion } from "../../schema/catalog/versions.ts";
import { useMay } from "../access.ts";
import { UNKNOWN } from "../format.ts";
import { useAction } from "../parts/action.ts";
import { Changes } from "../parts/changes.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { Panel } from "../parts/panel.tsx";
import { Sources } from "../parts/sources.tsx";
import { Empty, Failure, Loaded } from "../parts/states.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Ago, Heading, Status } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";

const POLL_MS = 5000;
const COMMIT_DIGITS = 7;

const VERSION_COLUMNS = {
  Hash: ({ layer_version }: LayerVersion) => <code>{layer_version}</code>,
  Commit: ({ commit }: LayerVersion) => (commit ? <code>{commit.slice(0, COMMIT_DIGITS)}</code> : UNKNOWN),
  By: ({ created_by }: LayerVersion) => created_by,
  When: ({ created_at }: LayerVersion) => <Ago time={created_at} />,
};

export function LayersPage({ query }: { query: Query }): VNode {
  return query.layer ? <LayerPage key={query.layer} layer={query.layer} query={query} /> : <LayerList />;
}

function LayerList(): VNode {
  const client = useClient();
  const resource = useResource(
    "layers",
    () => client.layers(),
    () => POLL_MS,
  );
  return (
    <>
      <Heading title="Layers" />
      <Loaded resource={resource}>
        {(layers) =>
          layers.length === 0 ? (
            <Empty title="No layer is deployed">
              Run <code>swarmdex connect</code> in a repository of agents, or <code>swarmdex deploy DIR</code> on a
              folder.
            </Empty>
          ) : (
            <Table
              rows={layers}
              keyOf={({ layer }) => layer}
              columns={{
                Layer: ({ layer }) => <a href={link("layers", { layer })}>{layer}</a>,
                Version: ({ number, restores }) => (restores ? `${number}, a rollback to ${restores}` : number),
                ...VERSION_COLUMNS,
              }}
            />
          )
        }
      </Loaded>
      <Sources />
    </>
  );
}

function LayerPage({ layer, query: { cursor, version, from } }: { layer: string; query: Query }): VNode {
  const client = useClient();
  const here = link("layers", { layer, cursor });
  const load = async () => {
    const page = await client.versions(layer, { cursor });
    const newest = cursor ? await client.versions(layer, { limit: 1 }) : page;
    return { ...page, current: newest.versions[0] };
  };
  const resource = useResource(here, load, () => POLL_MS);
  const mayDeploy = useMay({ deploy: layer });
  const { user, project } = selectionOf(layer);
  const selection = { user: user ?? undefined, project: project ?? undefined };
  const { current, versions } = resource.value ?? {};
  const opened = versions?.find(({ number }) => String(number) === version);
  return (
    <>
      <Heading title={layer}>
        <p class="actions">
          <a class="button" href={link("agents", selection)}>
            Its agents
          </a>
          <a class="button" href={link("skills", selection)}>
            Its skills
          </a>
          <a class="button" href={link("templates", selection)}>
            Its templates
          </a>
        </p>
      </Heading>
      <Loaded resource={resource}>
        {({ versions, next_cursor }) =>
          versions.length === 0 ? (
            <Empty title="Nothing was ever deployed to this layer" />
          ) : (
            <>
              <Table
                rows={versions}
                keyOf={({ number }) => String(number)}
                selected={version}
                columns={{
                  Version: ({ number, restores }) => (
                    <>
                      <a href={link("layers", { layer, cursor, version: String(number) })}>Version {number}</a>{" "}
                      {number === current?.number && <Status value="current" />}
                      {restores && <p class="muted">A rollback to {restores}</p>}
                    </>
                  ),
                  ...VERSION_COLUMNS,
                }}
              />
              <Pager cursor={cursor} next={next_cursor} linkTo={(next) => link("layers", { layer, cursor: next })} />
            </>
          )
        }
      </Loaded>
      <Sources layer={layer} />
      {version && current && (
        <Panel key={version} title={`Version ${version}`} closeLink={here}>
          {mayDeploy && opened && opened.layer_version !== current.layer_version && (
            <Rollback layer={layer} to={opened.number} current={current.number} afterwards={resource.refresh} />
          )}
          <Comparison
            layer={layer}
            from={Number(from ?? Number(version) - 1)}
            to={Number(version)}
            newest={current.number}
            linkFrom={(other) => link("layers", { layer, cursor, version, from: other })}
          />
        </Panel>
      )}
    </>
  );
}

interface ComparisonProps {
  layer: string;
  from: number;
  to: number;
  newest: number;
  linkFrom(from: string): string;
}

function Comparison({ layer, from, to, newest, linkFrom }: ComparisonProps): VNode {
  const client = useClient();
  const resource = useResource(`${from} ${to}`, () => client.versionDiff(layer, { from, to }));
  return (
    <>
      <form
        class="filters"
        onSubmit={(event) => {
          event.preventDefault();
          location.assign(linkFrom(String(new FormData(event.currentTarget).get("from"))));
        }}
      >
        <label>
          Since version
          <input key={from} name="from" type="number" required min={0} max={newest} defaultValue={from} />
        </label>
        <button type="submit">Compare</button>
      </form>
      <Loaded resource={resource}>{({ changes }) => <Changes changes={changes} hasPatches />}</Loaded>
    </>
  );
}

interface RollbackProps {
  layer: string;
  to: number;
  current: number;
  afterwards(): void;
}

/** It can be confirmed only once it has said what it changes. */
function Rollback({ layer, to, current, afterwards }: RollbackProps): VNode {
  const client = useClient();
  const action = useAction(afterwards);
  const preview = useResource(`${current} ${to}`, () => client.versionDiff(layer, { from: current, to }));
  return (
    <>
      {preview.value && (
        <div class="actions">
          <Confirm
            label={`Roll back to version ${to}`}
            confirmLabel="Roll back"
            question={`Roll ${layer} back to version ${to}?`}
            disabled={action.busy}
            onConfirm={() => action.run(() => client.rollback(layer, String(to)))}
          >
            <p>This adds a version, so it can be undone. Running swarms keep the agents that they have.</p>
            <Changes changes={preview.value.changes} />
          </Confirm>
        </div>
      )}
      <Failure error={action.error ?? preview.error} />
    </>
  );
}
