// The catalog's skills, each with its text and its files.
import type { VNode } from "preact";
import { plural } from "../../schema/format.ts";
import { size, UNKNOWN } from "../format.ts";
import { CatalogFilter } from "../parts/catalog-filter.tsx";
import { LayerOf, layersOf, originOf } from "../parts/layers.tsx";
import { Panel } from "../parts/panel.tsx";
import { FileContent } from "../parts/skill-file.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Block, Facts, Heading } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";

const PAGE_SIZE = 200;

export function SkillsPage({ query: { name, file, ...query } }: { query: Query }): VNode {
  const client = useClient();
  const { q, cursor } = query;
  const here = link("skills", query);
  const page = useResource(here, () => client.skills({ ...layersOf(query), q, cursor, limit: PAGE_SIZE }));
  return (
    <>
      <Heading title="Skills" />
      <CatalogFilter page="skills" query={query} searchable reload={page.refresh} />
      <Loaded resource={page}>
        {({ skills, next_cursor }) =>
          skills.length === 0 ? (
            <Empty title={q ? "No skill matches" : "No skill is deployed"}>
              A skill is a folder with a <code>SKILL.md</code>, deployed beside the agents.
            </Empty>
          ) : (
            <>
              <Table
                rows={skills}
                keyOf={(skill) => skill.name}
                selected={name}
                columns={{
                  Skill: (skill) => (
                    <>
                      <a href={link("skills", { ...query, name: skill.name })}>{skill.name}</a>
                      <p class="muted clamp">{skill.description}</p>
                    </>
                  ),
                  Layer: (skill) => <LayerOf {...skill} />,
                  Files: ({ file_count, file_bytes }) =>
                    file_count > 0 ? `${plural(file_count, "file")}, ${size(file_bytes)}` : UNKNOWN,
                }}
              />
              <Pager cursor={cursor} next={next_cursor} linkTo={(next) => link("skills", { ...query, cursor: next })} />
            </>
          )
        }
      </Loaded>
      {name && (
        <Panel key={name} title={name} closeLink={here}>
          <SkillDetail name={name} opened={file} query={query} />
        </Panel>
      )}
    </>
  );
}

function SkillDetail({ name, opened, query }: { name: string; opened: string | undefined; query: Query }): VNode {
  const client = useClient();
  const layers = layersOf(query);
  const resource = useResource(link(name, layers), () => client.skill(name, layers));
  return (
    <Loaded resource={resource}>
      {(skill) => (
        <>
          <p>{skill.description}</p>
          <Facts of={{ ...originOf(skill), "Started by": skill.disable_model_invocation && "A person only" }} />
          <Block title="Text" text={skill.text} />
          {skill.files.length > 0 && (
            <Table
              rows={skill.files}
              keyOf={({ path }) => path}
              selected={opened}
              columns={{
                File: ({ path }) => <a href={link("skills", { ...query, name, file: path })}>{path}</a>,
                Size: (file) => `${size(file.size)}${file.executable ? ", executable" : ""}`,
              }}
            />
          )}
          {skill.files
            .filter(({ path }) => path === opened)
            .map((file) => (
              <FileContent key={file.path} skill={name} file={file} />
            ))}
        </>
      )}
    </Loaded>
  );
}
