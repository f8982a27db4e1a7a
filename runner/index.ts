// Starts a runner: claims its directory, registers with the server, and runs what it is given until it stops.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describeIssues } from "../schema/problem.ts";
import {
  attemptResultSchema,
  PROTOCOL_VERSION,
  type Registration,
  registrationSchema,
} from "../schema/runner/protocol.ts";
import { messageOf } from "../schema/text.ts";
import { AttemptQueue, HANDLERS } from "./attempt-queue.ts";
import { checkoutAround, claimDirectory, foldersOf, RUNNER_ENTRIES, type RunnerDirectory } from "./directory.ts";
import { onceThereIsRoom } from "./disk/start.ts";
import { declaredLimits } from "./executors/choice.ts";
import { TransientError } from "./failure.ts";
import { finishedRecordSchema } from "./finished-work.ts";
import { foldersWithNotes } from "./git/leftovers.ts";
import { withoutCredentials } from "./git/origin.ts";
import { holdsFiles } from "./kept-folders.ts";
import type { DeliveryHandler } from "./link/delivery.ts";
import { Outbox } from "./link/outbox.ts";
import { Reporter } from "./link/reporter.ts";
import { ServerLink } from "./link/server-link.ts";
import { dialOut } from "./link/socket.ts";
import { listenForWebhooks } from "./link/webhook-listener.ts";
import type { Runner, RunnerOptions } from "./options.ts";
import { takesConfinedWork } from "./places.ts";
import { keepPrivate } from "./private-folder.ts";
import { RecordFolder } from "./record-folder.ts";
import { prepareResources } from "./resources.ts";
import { Secrets } from "./secrets.ts";
import { SkillCache } from "./skill-cache.ts";

const SECRET_WAIT_MS = 5000;
/** By then the work is pushed, and the leases of unreported attempts run out by themselves. */
const LAST_REPORT_WAIT_MS = 3000;

/** A local run has a person waiting, who is better served by the error. */
export function startRunner(options: RunnerOptions): Promise<Runner> {
  return options.isOnlyRunner ? start(options) : onceThereIsRoom(options.dir, () => start(options), options.log);
}

async function start(options: RunnerOptions): Promise<Runner> {
  const registration = describeRunner(options, await takesConfinedWork(options));
  await keepPrivate(options.dir, RUNNER_ENTRIES).catch((error: unknown) => {
    throw new Error(`Cannot work in ${options.dir}: ${messageOf(error)}`);
  });
  const directory = await claimDirectory(options.dir);
  try {
    return await serve(options, registration, directory);
  } catch (error) {
    await directory.release();
    throw error;
  }
}

/** Whether a runner that has stopped left work in `dir` that is not pushed. In doubt, it did. */
export async function holdsUnpushedWork(dir: string): Promise<boolean> {
  const { repos, kept } = foldersOf(dir);
  if (await holdsFiles(kept)) return true;
  return foldersWithNotes(repos).then(
    (folders) => folders.length > 0,
    () => true,
  );
}

function describeRunner(options: RunnerOptions, isForConfinedWork: boolean): Registration {
  const { serverUrl, name, publicUrl, capacity, executors, labels, pool } = options;
  if (!/^https?:\/\//.test(serverUrl) || !URL.canParse(serverUrl)) {
    throw new Error(`The server's address must be an http or https URL, not "${serverUrl}"`);
  }
  if (publicUrl !== undefined && options.listenPort === undefined) {
    throw new Error("--url needs --listen. Leave both out to have the runner dial out");
  }
  // A credential in a repository's URL stays on this machine.
  const repos = options.repos.map(withoutCredentials);
  const limits = declaredLimits(options, isForConfinedWork);
  const unsandboxed = options.noSandbox ?? false;
  const fields = { name, url: publicUrl, capacity, executors, limits, unsandboxed, repos, labels, pool };
  const parsed = registrationSchema.safeParse({ ...fields, protocol: PROTOCOL_VERSION, kinds: Object.keys(HANDLERS) });
  if (!parsed.success) throw new Error(`Invalid runner settings: ${describeIssues(parsed.error)}`);
  return parsed.data;
}

async function serve(options: RunnerOptions, registration: Registration, directory: RunnerDirectory): Promise<Runner> {
  const secrets = new Secrets();
  secrets.add(options.token);
  const log = (line: string): void => options.log(secrets.mask(line));
  // A runner ends in three stages: it takes no new work, it may interrupt what runs, and it leaves the server.
  const draining = new AbortController();
  const stopping = new AbortController();
  const hangUp = new AbortController();

  const checkout = checkoutAround(directory.repos);
  if (checkout) {
    log(
      `warning: ${options.dir} is inside the checkout ${checkout}, whose node_modules and settings attempts will find. Choose a --dir outside it`,
    );
  }
  const link = new ServerLink(options.serverUrl, log);
  const skills = new SkillCache(async (...request) => link.skillFile(await credentials, ...request));
  const resultFiles = new RecordFolder(directory.results, attemptResultSchema, log);
  const resources = await prepareResources({ ...options, log }, directory, { secrets, skills }, stopping.signal);
  const outbox = new Outbox(resultFiles);
  const finishedWork = new RecordFolder(directory.finished, finishedRecordSchema, log);
  const attempts = new AttemptQueue({ capacity: registration.capacity, resources, outbox, finishedWork, secrets, log });
  const reporter = new Reporter(link, outbox, log, { listens: options.listenPort !== undefined });

  const accept: DeliveryHandler = ({ start, cancel }) => {
    for (const attemptId of cancel) attempts.cancel(attemptId);
    if (options.onlySwarm && start.some(({ swarm_id }) => swarm_id !== options.onlySwarm)) return false;
    if (draining.signal.aborted) return !start.some((assignment) => attempts.isNew(assignment));
    for (const assignment of start) attempts.start(assignment);
    return true;
  };
  const { serverUrl, listenHost: host = "127.0.0.1", listenPort: port } = options;
  const secret = (): Promise<string | null> =>
    Promise.race([signingSecret, sleep(SECRET_WAIT_MS, null, { ref: false })]);
  const listener =
    port === undefined
      ? null
      : await listenForWebhooks({ host, port, secret, accept }).catch(async (error: unknown) => {
          await resources.repositories.close();
          throw error;
        });

  resources.disk.on("change", (shortage) => {
    reporter.announceUnfit(shortage);
    if (shortage !== null) return;
    resultFiles.catchUp();
    finishedWork.catchUp();
  });
  await resources.disk.start(async () => {
    await Promise.all([resources.setups.empty(), resources.repositories.removeFailedFetches()]);
  });

  attempts.resumeFinished();
  // Only now, since an attempt that goes on reports its work itself.
  resources.repositories.leftovers.onPushed((pushRef) => attempts.reportRescued(pushRef));
  const url = registration.url ?? listener?.url ?? null;
  const credentials = link.register({ ...registration, url }, options.token, draining.signal).then((granted) => {
    secrets.add(granted.token);
    secrets.add(granted.secret);
    log(
      `Runner ${registration.name} is registered in the pool ${registration.pool}, and ${url ? `listens at ${url}` : "dials out"}`,
    );
    if (!url) void dialOut({ serverUrl, credentials: granted, accept, log, signal: hangUp.signal });
    return granted;
  });
  const signingSecret: Promise<string | null> = credentials.then((granted) => granted.secret).catch(() => null);

  const drain = (): void => {
    draining.abort(new Error("The runner stopped before it had registered"));
    reporter.announceDraining();
  };
  const interrupt = (): void => {
    drain();
    stopping.abort(new TransientError("The runner stopped"));
    attempts.interruptAll(stopping.signal.reason);
  };

  let refusal: unknown;
  const reporting = credentials
    .then((granted) => reporter.run(granted, (attemptId) => attempts.cancel(attemptId), hangUp.signal))
    .catch((error: unknown) => {
      if (error !== draining.signal.reason && !hangUp.signal.aborted) refusal = error;
      interrupt();
    });

  const interrupted = once(stopping.signal, "abort");
  const ended = once(draining.signal, "abort").then(async () => {
    await attempts.finished();
    reporter.close();
    // With every result delivered, only the goodbye is left, and a server that is down is not waited for.
    const owesNoResult = outbox.active.length === 0;
    const lastReportDeadline = (owesNoResult ? Promise.resolve() : interrupted).then(() =>
      sleep(LAST_REPORT_WAIT_MS, null, { ref: false }),
    );
    await Promise.race([reporting, lastReportDeadline]);
    hangUp.abort();
    listener?.close();
    await resources.disk.close();
    await Promise.all([resources.sharedCheckouts.close(), resources.repositories.close(), resources.setups.empty()]);
    await directory.release();
  });
  const closed = ended.then(() => (refusal ? Promise.reject(refusal) : undefined));
  const registered = credentials.then(() => {});
  // A caller may wait on either, or on neither.
  void Promise.allSettled([closed, registered]);

  const after = (action: () => void) => (): Promise<void> => {
    action();
    return ended;
  };
  return { port: listener?.port ?? null, registered, closed, drain: after(drain), stop: after(interrupt) };
}
