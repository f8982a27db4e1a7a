import { createContext } from "preact";
import { useContext, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Client } from "../client/client.ts";
import type { Identity } from "../schema/diagnosis.ts";
import { useResource } from "./resource.ts";

const KEY = "swarmdex.token";
const LINK_PREFIX = "#token=";

export interface Session {
  client: Client | null;
  identity: Identity | undefined;
  /** Whether the server ended the last session. */
  wasRefused: boolean;
  signIn(token: string): void;
  signOut(): void;
}

/** A fragment never reaches a server or its logs. It is taken out of the history at once. */
function takeTokenFromLink(): string | null {
  if (!location.hash.startsWith(LINK_PREFIX)) return null;
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", "#/swarms");
  return token;
}

export function useSession(): Session {
  const [token, setToken] = useState(() => takeTokenFromLink() ?? localStorage.getItem(KEY));
  const [wasRefused, setRefused] = useState(false);
  const change = (next: string | null, refused = false): void => {
    setToken(next);
    setRefused(refused);
  };

  useLayoutEffect(() => (token ? localStorage.setItem(KEY, token) : localStorage.removeItem(KEY)), [token]);
  useLayoutEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("storage", () => setToken(localStorage.getItem(KEY)), { signal });
    const takeLink = (): void => {
      const linked = takeTokenFromLink();
      if (linked) setToken(linked);
    };
    addEventListener("hashchange", takeLink, { signal, capture: true });
    return () => listening.abort();
  }, []);

  const client = useMemo(() => {
    const watched = async (url: string, init: RequestInit): Promise<Response> => {
      const response = await fetch(url, init);
      if (response.status !== 401) return response;
      setToken((current) => (current === token ? null : current));
      setRefused(true);
      return response;
    };
    return token ? new Client(location.origin, token, { fetch: watched }) : null;
  }, [token]);

  const identity = useResource(token ?? "", async () => client?.whoami()).value;

  return { client, identity, wasRefused, signIn: (next) => change(next), signOut: () => change(null) };
}

export const ClientContext = createContext<Client | null>(null);

export function useClient(): Client {
  const client = useContext(ClientContext);
  if (!client) throw new Error("A page was shown before signing in");
  return client;
}
