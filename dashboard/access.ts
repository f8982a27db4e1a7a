// What the signed-in token may do, so that a page offers only what the server would accept.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { grantsLayer, hasScope } from "../schema/access.ts";
import { type Identity, LOCAL_IDENTITY } from "../schema/diagnosis.ts";

/** `submit` is to start a swarm or a template, and to approve, reject, answer, revise, retry or cancel. */
type Action = "submit" | "replay" | { deploy: string };

/** The token's name and scopes. `undefined` until the server has told them. */
export const IdentityContext = createContext<Identity | undefined>(undefined);

function allows({ scopes, pools, layers }: Identity, action: Action): boolean {
  const maySubmit = hasScope({ scopes }, "submit");
  if (action === "submit") return maySubmit;
  // Deliveries and layers are shared by all pools.
  if (pools !== null) return false;
  if (action === "replay") return maySubmit;
  return hasScope({ scopes }, "deploy") && grantsLayer(layers, action.deploy);
}

/** Whether to offer an action: `useMay("submit")`, `useMay("replay")` or `useMay({ deploy: layer })`. */
export function useMay(action: Action): boolean {
  const identity = useContext(IdentityContext);
  return identity !== undefined && allows(identity, action);
}

/** Whether the page shows the local runs of a repository, which have no catalog, runners or deliveries in common. */
export function useIsLocal(): boolean {
  return useContext(IdentityContext)?.id === LOCAL_IDENTITY.id;
}
