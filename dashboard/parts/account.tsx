// Which token is in use, what it may do, and the way out.
import type { VNode } from "preact";
import { useMay } from "../access.ts";
import type { Session } from "../session.ts";
import { Facts } from "./text.tsx";

export function Account({ session: { identity, signOut } }: { session: Session }): VNode {
  const maySubmit = useMay("submit");
  const isReadOnly = identity && !maySubmit && !identity.scopes.includes("deploy");
  return (
    <details class="account">
      <summary>
        <span class="name">{identity?.name ?? "Token"}</span>
        {isReadOnly && <span class="status">read-only</span>}
      </summary>
      <div class="card">
        {identity && (
          <Facts
            of={{
              Token: identity.name,
              Scopes: identity.scopes.join(", "),
              Pools: identity.pools?.join(", "),
              "May deploy": identity.layers?.join(", "),
              Expires: identity.expires_at && new Date(identity.expires_at).toLocaleString(),
            }}
          />
        )}
        <button type="button" onClick={signOut}>
          Sign out
        </button>
      </div>
    </details>
  );
}
