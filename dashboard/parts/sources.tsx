// The folders on forges that layers follow, and what became of the last push to each.
import type { VNode } from "preact";
import {
  describeSource,
  type LayerSource,
  type SourceDeploy,
  stateOfSource,
} from "../../schema/catalog/layer-source.ts";
import { FORGE_TITLES } from "../../schema/forges.ts";
import { count, UNKNOWN } from "../format.ts";
import { useResource } from "../resource.ts";
import { link } from "../route.ts";
import { useClient } from "../session.ts";
import { Changes } from "./changes.tsx";
import { Failure } from "./states.tsx";
import { Table } from "./table.tsx";
import { Ago, Block, Facts, Status } from "./text.tsx";

const POLL_MS = 5000;
const COMMIT_DIGITS = 7;

const SOURCE_COLUMNS = {
  Forge: ({ forge }: LayerSource) => FORGE_TITLES[forge] ?? forge,
  Follows: (source: LayerSource) => <code>{describeSource(source)}</code>,
  "Last deploy": (source: LayerSource) => <Status value={stateOfSource(source)} />,
  Commit: ({ last_deploy }: LayerSource) =>
    last_deploy?.commit ? <code>{last_deploy.commit.slice(0, COMMIT_DIGITS)}</code> : UNKNOWN,
  When: ({ last_deploy }: LayerSource) => (last_deploy ? <Ago time={last_deploy.finished_at} /> : UNKNOWN),
};

/** With `layer`, that layer's source and its report. Otherwise a list of all. Nothing if there is none. */
export function Sources({ layer }: { layer?: string }): VNode {
  const client = useClient();
  const { value, error, refresh } = useResource(
    "sources",
    () => client.sources(),
    () => POLL_MS,
  );
  const sources = value ?? [];
  const own = sources.find((source) => source.layer === layer);
  return (
    <>
      <Failure error={error} retry={refresh} />
      {own && <Source source={own} />}
      {layer === undefined && sources.length > 0 && <SourceList sources={sources} />}
    </>
  );
}

function SourceList({ sources }: { sources: LayerSource[] }): VNode {
  return (
    <section class="sources">
      <h2>Sources</h2>
      <Table
        rows={sources}
        keyOf={({ layer }) => layer}
        columns={{ Layer: ({ layer }) => <a href={link("layers", { layer })}>{layer}</a>, ...SOURCE_COLUMNS }}
      />
    </section>
  );
}

function Source({ source }: { source: LayerSource }): VNode {
  const facts = Object.entries(SOURCE_COLUMNS).map(([name, cell]) => [name, cell(source)]);
  return (
    <section class="card source">
      <h2>Source</h2>
      <Facts of={{ ...Object.fromEntries(facts), "Set by": source.created_by }} />
      {source.last_deploy && <Report deploy={source.last_deploy} />}
    </section>
  );
}

function Report({ deploy }: { deploy: SourceDeploy }): VNode {
  const { error, withheld, refused, warnings, changes, omitted } = deploy;
  const list = (remarks: SourceDeploy["refused"]): string =>
    remarks.map(({ path, message }) => `${path}: ${message}`).join("\n");
  return (
    <>
      <Block title="Why it failed" text={error} />
      <Block title="Why it was withheld" text={withheld.map(({ message }) => message).join("\n")} />
      <Block title="Refused files" text={list(refused)} />
      <Block title="Warnings" text={list(warnings)} />
      {changes.length > 0 && (
        <section>
          <h3>{withheld.length > 0 ? "What it would have changed" : "What it changed"}</h3>
          <Changes changes={changes} />
        </section>
      )}
      {omitted > 0 && <p class="muted">{count(omitted)} more changes and remarks are not kept.</p>}
    </>
  );
}
