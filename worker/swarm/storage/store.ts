// A swarm's rows in its object.
import type { PinnedAgent } from "../../catalog/spawn.ts";
import { LongValues } from "../../durable/long-values.ts";
import type { NewSwarm } from "../rules/create.ts";
import type { Output, StoredSwarm, SwarmHeader, TaskRecord, TaskSpec } from "../rules/records.ts";
import type { StoredTexts, Transition } from "../rules/transition.ts";
import { cutColumn } from "./cut-column.ts";
import { FORMAT_MARK, type FormatMark, isCurrentFormat, type OutputRow, parseOutputRow } from "./format.ts";
import { newSpecKeys, type SwarmV1, type TaskV1, upgradeSwarm } from "./format-1.ts";
import { execInGroups } from "./row-groups.ts";

const TABLES = `
  CREATE TABLE tasks (position INTEGER PRIMARY KEY, state TEXT NOT NULL, node TEXT NOT NULL, spec TEXT NOT NULL);
  CREATE TABLE outputs (ticket INTEGER PRIMARY KEY, changed_files TEXT, error TEXT, result TEXT, diff TEXT, details TEXT);`;

/** A larger spec is read only when it is used, so that 1,000 at once take little memory. */
const SMALL_SPEC_BYTES = 4096;

type Head = Pick<StoredSwarm, "progress" | "outbox">;
type Fixed = FormatMark & Pick<StoredSwarm, "header" | "config">;

/** What assignments, answers and the record read beside the state. */
export interface SwarmTexts extends StoredTexts {
  diff(ticket: number): string | null;
  agent(name: string): PinnedAgent;
}

/** Nothing is written before `create`, so asking about an unknown id leaves no object behind. */
export class SwarmStore implements SwarmTexts {
  readonly #storage: DurableObjectStorage;
  readonly #kv: SyncKvStorage;
  /** For what can outgrow a row: the needs of all its tasks, and an agent with its skills. */
  readonly #long: LongValues;
  readonly #sql: SqlStorage;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    this.#kv = storage.kv;
    this.#long = new LongValues(storage.kv);
    this.#sql = storage.sql;
  }

  header(): SwarmHeader | undefined {
    return this.#fixed()?.header;
  }

  create(swarm: NewSwarm, agents: readonly PinnedAgent[]): void {
    this.#sql.exec(TABLES);
    this.#putFixed(swarm);
    for (const agent of agents) this.#long.put(`agent:${agent.name}`, agent);
    this.#insert(swarm.tasks.map((task) => [task, swarm.specs[task.node.position]]));
  }

  #insert(tasks: Iterable<[TaskRecord, TaskSpec | undefined]>): void {
    execInGroups(
      this.#sql,
      (values) => `INSERT INTO tasks ${values}`,
      tasks,
      ([{ node, state }, spec]) => [node.position, JSON.stringify(state), JSON.stringify(node), JSON.stringify(spec)],
    );
  }

  load(): StoredSwarm | null {
    const fixed = this.#fixed();
    const head = this.#kv.get<Head>("head");
    if (!fixed || !head) return null;
    const rows = this.#sql.exec<{ node: string; state: string }>("SELECT node, state FROM tasks ORDER BY position");
    const tasks = Array.from(rows, (row) => ({ node: JSON.parse(row.node), state: JSON.parse(row.state) }));
    return { header: fixed.header, config: fixed.config, ...head, tasks };
  }

  #fixed(): Fixed | undefined {
    const fixed = this.#long.get<Fixed>("fixed");
    if (!fixed || isCurrentFormat(fixed.brief.format)) return fixed;
    this.#storage.transactionSync(() => this.#upgrade());
    return this.#long.get<Fixed>("fixed");
  }

  #upgrade(): void {
    const old = { ...this.#kv.get<SwarmV1>("fixed"), ...this.#kv.get<SwarmV1>("head") } as SwarmV1;
    const swarm = upgradeSwarm(old, this.#rowsOfFormat1(), (name) => this.agent(name).max_steps);
    this.#putFixed(swarm);
    this.#putHead(swarm);
    this.#sql.exec("ALTER TABLE outputs ADD COLUMN diff TEXT; ALTER TABLE outputs ADD COLUMN details TEXT");
    execInGroups(
      this.#sql,
      // The new keys go in as text, before the spec's closing brace, so that no spec has to be held in memory.
      (values) => `UPDATE tasks SET node = column2, state = column3, spec = substr(spec, 1, length(spec) - 1) || column4
        FROM (${values}) WHERE position = column1`,
      swarm.tasks,
      ({ node, state }) => {
        const newKeys = `,${JSON.stringify(newSpecKeys(node)).slice(1)}`;
        return [node.position, JSON.stringify(node), JSON.stringify(state), newKeys];
      },
    );
  }

  *#rowsOfFormat1(): Generator<TaskV1> {
    const query = "SELECT node, state, spec FROM tasks ORDER BY position";
    for (const { node, state, spec } of this.#sql.exec<Record<keyof TaskV1, string>>(query)) {
      yield { node: JSON.parse(node), state: JSON.parse(state), spec: JSON.parse(spec) };
    }
  }

  #putFixed({ header, config }: StoredSwarm): void {
    this.#long.put<Fixed>("fixed", { ...FORMAT_MARK, header, config }, FORMAT_MARK);
  }

  #putHead({ progress, outbox }: StoredSwarm): void {
    this.#kv.put<Head>("head", { progress, outbox });
  }

  save({ swarm, tasks, added, outputs, diffs, forgotten, configChanged }: Transition): void {
    if (configChanged) this.#putFixed(swarm);
    this.#insert(added);
    this.#putHead(swarm);
    for (const ticket of forgotten) this.#sql.exec("DELETE FROM outputs WHERE ticket = ?", ticket);
    execInGroups(
      this.#sql,
      (values) => `UPDATE tasks SET state = column2 FROM (${values}) WHERE position = column1`,
      [...tasks].filter((task) => !added.has(task)),
      ({ node, state }) => [node.position, JSON.stringify(state)],
    );
    const outputRows = [...outputs].map(([ticket, { changed_files, error, result, details }]) => {
      const files = changed_files && JSON.stringify(changed_files);
      return [ticket, files, error, result, diffs.get(ticket) ?? null, details ? JSON.stringify(details) : null];
    });
    // Rows are billed, so a result without any text gets none.
    const withTexts = outputRows.filter(([, ...texts]) => texts.some((text) => text !== null));
    execInGroups(
      this.#sql,
      (values) => `INSERT INTO outputs ${values}`,
      withTexts,
      (row) => row,
    );
  }

  specsOf(tasks: readonly TaskRecord[]): (task: TaskRecord) => TaskSpec {
    const rows = this.#sql.exec<{ position: number; spec: string }>(
      "SELECT position, spec FROM json_each(?) CROSS JOIN tasks ON position = value WHERE octet_length(spec) <= ?",
      JSON.stringify(tasks.map(({ node }) => node.position)),
      SMALL_SPEC_BYTES,
    );
    const small = new Map(rows.toArray().map(({ position, spec }) => [position, spec]));
    const readAlone = (position: number): string =>
      this.#sql.exec<{ spec: string }>("SELECT spec FROM tasks WHERE position = ?", position).one().spec;
    return ({ node }) => JSON.parse(small.get(node.position) ?? readAlone(node.position));
  }

  /** By position, with a hole for each withdrawn task: no limit bounds what those add up to. */
  specs(): TaskSpec[] {
    const query = "SELECT position, spec FROM tasks WHERE NOT state ->> 'withdrawn'";
    const specs: TaskSpec[] = [];
    for (const { position, spec } of this.#sql.exec<{ position: number; spec: string }>(query)) {
      specs[position] = JSON.parse(spec);
    }
    return specs;
  }

  outputs(tickets: readonly number[], maxBytes: number): Map<number, Output> {
    const outputs = new Map<number, Output>();
    if (tickets.length === 0) return outputs;
    const rows = this.#sql.exec<OutputRow & { ticket: number }>(
      `SELECT ticket, ${cutColumn.json("changed_files", maxBytes)} AS changed_files, ${cutColumn.text("error", maxBytes)} AS error,
         ${cutColumn.text("result", maxBytes)} AS result, ${cutColumn.json("details", maxBytes)} AS details
       FROM json_each(?) CROSS JOIN outputs ON ticket = value`,
      JSON.stringify(tickets),
    );
    for (const row of rows) outputs.set(row.ticket, parseOutputRow(row));
    return outputs;
  }

  changedFiles(ticket: number): string[] | null {
    const query = "SELECT changed_files FROM outputs WHERE ticket = ?";
    const [row] = this.#sql.exec<Pick<OutputRow, "changed_files">>(query, ticket).toArray();
    return row?.changed_files ? JSON.parse(row.changed_files) : null;
  }

  diff(ticket: number): string | null {
    const [row] = this.#sql
      .exec<{ diff: string | null }>("SELECT diff FROM outputs WHERE ticket = ?", ticket)
      .toArray();
    return row?.diff ?? null;
  }

  agent(name: string): PinnedAgent {
    const agent = this.#long.get<PinnedAgent>(`agent:${name}`);
    if (!agent) throw new Error(`The swarm holds no agent "${name}"`);
    return agent;
  }
}
