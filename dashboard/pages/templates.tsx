// The deployed templates, each with a form that starts it.
import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import type { ListedTemplate } from "../../schema/templates/api.ts";
import { type Input, writeInput } from "../../schema/templates/inputs.ts";
import { IdentityContext, useMay } from "../access.ts";
import { UNKNOWN } from "../format.ts";
import { CatalogFilter } from "../parts/catalog-filter.tsx";
import { layersOf } from "../parts/layers.tsx";
import { Panel } from "../parts/panel.tsx";
import { StartForm } from "../parts/start-form.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Facts, Heading } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";

export function TemplatesPage({ query: { name, ...query } }: { query: Query }): VNode {
  const client = useClient();
  const isTokenKnown = useContext(IdentityContext) !== undefined;
  const mayStart = useMay("submit");
  const here = link("templates", query);
  const resource = useResource(here, () => client.templates(layersOf(query)));
  const chosen = resource.value?.find((template) => template.name === name);
  return (
    <>
      <Heading title="Templates" />
      <CatalogFilter page="templates" query={query} reload={resource.refresh} />
      {name && resource.value && !chosen && (
        <p class="notice pending" role="status">
          These layers have no template named "{name}".
        </p>
      )}
      <Loaded resource={resource}>
        {(templates) =>
          templates.length === 0 ? (
            <Empty title="No template is deployed">
              Put a swarm file in <code>agents/swarms/</code> and run <code>swarmdex deploy agents</code>.
            </Empty>
          ) : (
            <Table
              rows={templates}
              keyOf={(template) => template.name}
              selected={name}
              columns={{
                Template: (template) => (
                  <>
                    <a href={link("templates", { ...query, name: template.name })}>{template.name}</a>
                    <p class="muted clamp">{template.description}</p>
                  </>
                ),
                Triggers: ({ triggers }) => triggers.join(", ") || UNKNOWN,
                Inputs: ({ inputs }) => Object.keys(inputs).join(", ") || UNKNOWN,
                Layer: ({ layer }) => layer,
              }}
            />
          )
        }
      </Loaded>
      {chosen && isTokenKnown && (
        <Panel key={name} title={mayStart ? `Start ${chosen.name}` : chosen.name} closeLink={here}>
          {mayStart ? <StartForm template={chosen} query={query} /> : <TemplateFacts template={chosen} />}
        </Panel>
      )}
    </>
  );
}

/** For a token that cannot start it. */
function TemplateFacts({ template: { description, inputs, repo } }: { template: ListedTemplate }): VNode {
  const described = Object.entries(inputs).map(([name, input]) => [name, <InputFacts key={name} input={input} />]);
  return (
    <>
      {description && <p>{description}</p>}
      <Facts of={{ Repository: repo?.url, Ref: repo?.ref, ...Object.fromEntries(described) }} />
      <p class="muted">
        Starting it takes a token with the <code>submit</code> scope.
      </p>
    </>
  );
}

function InputFacts({ input }: { input: Input }): VNode {
  return (
    <>
      {input.default === undefined ? (
        "Required"
      ) : (
        <>
          By default <code>{writeInput(input.default) || "empty"}</code>
        </>
      )}
      <p class="muted">{input.description}</p>
    </>
  );
}
