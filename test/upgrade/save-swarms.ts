// Brings each swarm of swarm-cases.ts to its wait or its end on the writer's server, and copies that server's state.
import path from "node:path";
import { expect, vi } from "vitest";
import { folder } from "../support/files.ts";
import { until } from "../support/scripted-runner.ts";
import { startWriterServer } from "./archives.ts";
import { lastingRunners, success } from "./lasting-runners.ts";
import { answersOf } from "./scenario.ts";
import { copyState } from "./state-files.ts";
import { CASES, EXPIRED, POOLS, REPO, RUNNING, SETTINGS } from "./swarm-cases.ts";

const HALF_A_SECOND_IN_DAYS = String(0.5 / 86_400);

export const nameOfWork = ({ kind, subtask }) => (kind === "subtask" ? subtask.id : kind);

export async function saveSwarms(dir) {
  const runners = await lastingRunners();
  runners.notifyStatus = 503;
  await runners.answerWith((assignment) => scriptedResult(runners, assignment));
  try {
    const expired = await expireSwarms(runners);
    return { ...(await stopSwarms(runners, expired, path.join(dir, "state"))), url: runners.url };
  } finally {
    runners.stop();
    await runners.server?.stop();
  }
}

/** Runs a server with a short retention period. The next one starts from a copy of its state. */
async function expireSwarms(runners) {
  const firstDir = folder();
  const server = await startWriterServer({ ...SETTINGS, SWARMDEX_RETENTION_DAYS: HALF_A_SECOND_IN_DAYS }, firstDir);
  runners.server = server;
  for (const [pool, kinds] of Object.entries(POOLS)) {
    if (kinds.length > 0) await runners.register(pool, { kinds, repos: [REPO] });
  }
  const ids = await Promise.all(EXPIRED.map((name) => bringToRest(runners, name)));
  for (const id of ids) await until(async () => (await server.call("GET", `/v1/swarms/${id}/plan`)).status === 410);
  const stateDir = folder();
  await server.halt();
  copyState(firstDir, stateDir);
  return { ids, stateDir };
}

async function stopSwarms(runners, expired, destination) {
  const server = await startWriterServer(SETTINGS, expired.stateDir);
  runners.server = server;
  const names = Object.keys(CASES);
  const ids = await Promise.all(names.map((name) => bringToRest(runners, name)));
  await until(() => runners.notices.length > 0);

  const swarms = {};
  for (const [index, name] of names.entries()) {
    const id = ids[index];
    swarms[name] = { id, answers: CASES[name].failsAtTheLastMoment ? {} : await answersAbout(server, id) };
  }
  const expiredAnswers = await answersOf(server, ["/v1/swarms?status=completed", "/v1/swarms?status=failed"]);
  for (const id of expired.ids) Object.assign(expiredAnswers, await answersAbout(server, id));

  await Promise.all(runners.running().map((assignment) => failAtTheLastMoment(runners, assignment)));
  await server.halt();
  const running = runners.running();
  copyState(expired.stateDir, destination);
  return {
    swarms,
    expired: { ids: expired.ids, answers: expiredAnswers },
    credentials: runners.credentials,
    running,
    noticeId: runners.notices[0].id,
  };
}

async function failAtTheLastMoment(runners, { attempt_id, swarm_id, swarm_name, subtask }) {
  const fault = CASES[swarm_name].failsAtTheLastMoment;
  if (!fault) return;
  await runners.finish({ attempt_id, ...fault });
  await untilStatuses(runners.server, swarm_id, { [subtask.id]: "pending" });
}

const attemptsOf = (runners, swarmId, work) =>
  runners.received.filter((each) => each.swarm_id === swarmId && nameOfWork(each) === work);

function scriptedResult(runners, assignment) {
  const work = nameOfWork(assignment);
  const script = CASES[assignment.swarm_name].before?.[work] ?? [];
  const scripted = script[attemptsOf(runners, assignment.swarm_id, work).length - 1];
  return scripted === RUNNING ? null : { ...success(assignment), ...scripted };
}

async function bringToRest(runners, name) {
  const { server } = runners;
  const { plan, before = {}, requests = [], rests, notifies } = CASES[name];
  const { id } = await server.submit({ name, ...plan, ...(notifies && { notify: `${runners.url}/notify` }) });
  for (const [statuses, action, body] of requests) {
    await untilStatuses(server, id, statuses);
    await server.expectStatus(200, "POST", `/v1/swarms/${id}/${action}`, body);
  }
  for (const [work, script] of Object.entries(before)) {
    await until(() => attemptsOf(runners, id, work).length === script.length);
  }
  await untilStatuses(server, id, rests);
  return id;
}

function untilStatuses(server, id, expected) {
  const check = async () => {
    const swarm = await server.get(`/v1/swarms/${id}`);
    const actual = { swarm: swarm.status };
    for (const step of swarm.steps) actual[step.kind] = step.status;
    for (const subtask of swarm.subtasks) actual[subtask.id] = subtask.status;
    expect(actual, swarm.name).toMatchObject(expected);
  };
  return vi.waitFor(check, { timeout: 30_000, interval: 250 });
}

async function answersAbout(server, id) {
  const route = `/v1/swarms/${id}`;
  const swarm = await server.get(route);
  const routes = [route, ...swarm.subtasks.map((subtask) => `${route}/subtasks/${subtask.id}`)];
  const isRunning = swarm.status === "running";
  // D1 may be seconds behind a running swarm.
  if (!isRunning) routes.push(`/v1/subtasks?swarm=${id}`);
  const answers = await answersOf(server, routes);
  // These go on with the clock.
  if (isRunning) delete answers[route].stats;
  return answers;
}
