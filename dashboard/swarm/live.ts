import { useEffect } from "preact/hooks";
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";
import { type Resource, useResource } from "../resource.ts";
import { useClient } from "../session.ts";
import { readable } from "./names.ts";

/** Why a swarm waits is no event, and neither is the passing of time. */
const POLL_MS = 2000;
/** Someone else may retry it. */
const ENDED_POLL_MS = 30_000;
/** Stopped attempts report their saved work for a while after the end, when there are no more events. */
const SETTLING_MS = 120_000;

function pollMs({ completed_at }: SwarmOverview): number {
  const hasSettled = completed_at !== null && Date.now() - Date.parse(completed_at) > SETTLING_MS;
  return hasSettled ? ENDED_POLL_MS : POLL_MS;
}

/** Events say when to read the swarm again, so the page never has to work out a state of its own. */
export function useLiveSwarm(id: string): Resource<SwarmOverview> {
  const client = useClient();
  const resource = useResource(id, () => client.overview(id).then(readable), pollMs);
  const isRunning = resource.value?.status === "running";

  useEffect(() => {
    if (!isRunning) return;
    // A browser has six connections to an HTTP/1 server, so tabs that are not seen must not hold one each.
    let connection = new AbortController();
    let lastId: string | undefined;
    async function listen(signal: AbortSignal): Promise<void> {
      for await (const received of client.watch(id, { after: lastId, signal })) {
        lastId = received.id ?? lastId;
        resource.refresh();
      }
    }
    const reconnect = (): void => {
      connection.abort();
      connection = new AbortController();
      // A read meets the same refusal, and shows it.
      if (!document.hidden) listen(connection.signal).catch(resource.refresh);
    };
    reconnect();
    document.addEventListener("visibilitychange", reconnect);
    return () => {
      document.removeEventListener("visibilitychange", reconnect);
      connection.abort();
    };
  }, [id, isRunning]);

  return resource;
}
