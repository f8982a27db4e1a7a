// Who is signed in: the token, how it gets here, and the client that uses it.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Client } from "../client/client.ts";
import { hasScope } from "../schema/access.ts";
import type { Identity } from "../schema/diagnosis.ts";
import { tokenInFragment } from "../schema/sign-in-link.ts";
import { messageOf } from "../schema/text.ts";
import { fetchWithPatience } from "./hanging.ts";
import { useResource } from "./resource.ts";
import { useStored } from "./stored.ts";

const KEY = "swarmdex.token";
const REFUSED = "The server did not accept the token. It may have been revoked.";

export interface Session {
  client: Client | null;
  identity: Identity | undefined;
  isCheckingLink: boolean;
  /** Why a link was not used, or why the last session ended. */
  problem: string | null;
  dismissProblem(): void;
  /** Rejects, and changes nothing, unless the server accepts the token. */
  signIn(token: string): Promise<void>;
  signOut(): void;
}

async function checkToken(token: string): Promise<void> {
  const { name, scopes } = await new Client(location.origin, token, { fetch: fetchWithPatience }).whoami();
  if (hasScope({ scopes }, "read")) return;
  throw new Error(`The token "${name}" lacks the "read" scope`);
}

export function useSession(): Session {
  const [token, storeToken] = useStored(KEY);
  const [isCheckingLink, setCheckingLink] = useState(() => tokenInFragment(location.hash) !== null);
  const [problem, setProblem] = useState<{ text: string; whileToken: string | null } | null>(null);
  // A problem is about one sign-in, so it goes when any tab makes another.
  const report = (text: string): void => setProblem({ text, whileToken: localStorage.getItem(KEY) });

  async function signIn(next: string): Promise<void> {
    await checkToken(next);
    storeToken(next);
    setProblem(null);
  }

  useLayoutEffect(() => {
    function takeLink(): void {
      const linked = tokenInFragment(location.hash);
      if (linked === null) return;
      history.replaceState(null, "", "#/swarms");
      setCheckingLink(true);
      void signIn(linked)
        .catch((error: unknown) => report(`The sign-in link was not used. ${messageOf(error)}`))
        .then(() => setCheckingLink(false));
    }
    takeLink();
    addEventListener("hashchange", takeLink);
    return () => removeEventListener("hashchange", takeLink);
  }, []);

  const client = useMemo(() => {
    const watched = async (url: string, init: RequestInit): Promise<Response> => {
      const response = await fetchWithPatience(url, init);
      // Another tab may have signed in with a new token since this request left.
      if (response.status === 401 && localStorage.getItem(KEY) === token) {
        storeToken(null);
        report(REFUSED);
      }
      return response;
    };
    return token ? new Client(location.origin, token, { fetch: watched }) : null;
  }, [token]);

  const identity = useResource(token ?? "", async () => client?.whoami()).value;

  return {
    client,
    identity,
    isCheckingLink,
    problem: problem?.whileToken === token ? problem.text : null,
    dismissProblem: () => setProblem(null),
    signIn,
    signOut: () => {
      storeToken(null);
      setProblem(null);
    },
  };
}

export const ClientContext = createContext<Client | null>(null);

export function useClient(): Client {
  const client = useContext(ClientContext);
  if (!client) throw new Error("A page was shown before signing in");
  return client;
}
