// Divides the daily cap among swarms. D1 runs one batch at a time, so no dollar is reserved twice.
import { z } from "zod";
import { DAY_MS } from "../../../schema/time.ts";
import type { Env } from "../../env.ts";
import type { CapLedger } from "../daily-cap.ts";
import type { CapUse } from "../rules/reservations.ts";
import { spentElsewhere } from "./spend.ts";

/**
 * What is free is divided among the agents that run or start, and this many more that may follow. So the first agent
 * gets a tenth, later ones get less and less, and something is always left for the next.
 */
const AGENTS_TO_COME = 9;

/** Both writes take a `CapUse` as their first parameters. */
const [SWARM, REVISION, DAY, SPENT, RESERVED, AGENTS] = ["?1", "?2", "?3", "?4", "?5", "?6"];
const [CAP, STARTING, LEAST] = ["?7", "?8", "?9"];

/**
 * Results also count, for a swarm that has no row or has not updated it. The plus keeps SQLite from scanning all of
 * history in the order of swarms, and the test for null is that of the partial index. Yesterday's reservations
 * count because an attempt that runs past midnight is charged to the day on which it reports.
 */
const OTHERS = `
  SELECT total(spent) AS spent, total(reserved) AS reserved, total(agents) AS agents FROM (
    SELECT max(spent) AS spent, max(reserved) AS reserved, max(agents) AS agents FROM (
      SELECT swarm_id, total(cost_usd) AS spent, 0 AS reserved, 0 AS agents FROM results
      WHERE reported_at >= ${DAY} AND (cost_usd IS NOT NULL OR tokens IS NOT NULL) GROUP BY +swarm_id
      UNION ALL
      SELECT swarm_id, iif(day >= ${DAY}, spent_usd, 0), reserved_usd, agents FROM reservations
      WHERE day >= ${DAY} - ${DAY_MS}
    ) WHERE swarm_id != ${SWARM} GROUP BY swarm_id
  )`;

const INSERT = "INSERT INTO reservations (swarm_id, revision, day, spent_usd, reserved_usd, agents)";
const OR_UPDATE = `
  ON CONFLICT (swarm_id) DO UPDATE SET revision = excluded.revision, day = excluded.day,
    spent_usd = excluded.spent_usd, reserved_usd = excluded.reserved_usd, agents = excluded.agents
  WHERE revision <= excluded.revision`;

const DECLARE = `${INSERT} VALUES (${SWARM}, ${REVISION}, ${DAY}, ${SPENT}, ${RESERVED}, ${AGENTS}) ${OR_UPDATE}`;

/** `WHERE true` lets SQLite tell the following `ON CONFLICT` from a join. */
const RESERVE = `${INSERT}
  SELECT ${SWARM}, ${REVISION}, ${DAY}, ${SPENT},
    ${RESERVED} + min(free, max(${LEAST}, free * ${STARTING} / sharers)), ${AGENTS} + ${STARTING}
  FROM (
    SELECT max(0, ${CAP} - ${SPENT} - ${RESERVED} - spent - reserved) AS free,
      agents + ${AGENTS} + ${STARTING} + ${AGENTS_TO_COME} AS sharers
    FROM (${OTHERS})
  ) WHERE true ${OR_UPDATE} RETURNING reserved_usd`;

const othersSchema = z.object({ spent: z.number(), reserved: z.number() });
const rowSchema = z.object({ reserved_usd: z.number() });

export function capLedgerFor(env: Env, swarmId: string): CapLedger {
  const { DB } = env;
  const parametersOf = ({ revision, day, spent, reserved, agents }: CapUse): (string | number)[] => {
    return [swarmId, revision, day, spent, reserved, agents];
  };
  return {
    async declare(use) {
      await DB.prepare(DECLARE)
        .bind(...parametersOf(use))
        .run();
    },
    async reserve(capUsd, use, { agents, leastUsd }) {
      const elsewhere = await spentElsewhere(env);
      const [read, written] = await DB.batch([
        DB.prepare(OTHERS).bind(swarmId, use.revision, use.day),
        DB.prepare(RESERVE).bind(...parametersOf(use), capUsd - elsewhere, agents, leastUsd),
      ]);
      const { spent, reserved } = othersSchema.parse(read?.results[0]);
      const { reserved_usd } = rowSchema.parse(written?.results[0]);
      return { others: { day: use.day, usd: spent + elsewhere, reserved }, usd: reserved_usd - use.reserved };
    },
  };
}
