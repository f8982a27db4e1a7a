import type { VNode } from "preact";
import { useAction } from "../parts/action.ts";
import { Failure } from "../parts/states.tsx";
import { Heading } from "../parts/text.tsx";
import type { Session } from "../session.ts";

export function SignInPage({ session }: { session: Session }): VNode {
  const action = useAction();
  return (
    <form
      class="card sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        const token = String(new FormData(event.currentTarget).get("token")).trim();
        action.run(() => session.signIn(token));
      }}
    >
      <Heading title="Sign in" />
      <Failure error={action.error ?? session.problem} />
      <label>
        Token
        <input name="token" type="password" autoComplete="current-password" required />
      </label>
      <button type="submit" class="primary" disabled={action.busy}>
        Sign in
      </button>
      <p class="muted">
        It stays in this browser until you sign out. An admin makes one with{" "}
        <code>swarmdex token create NAME --scopes read,submit</code>
      </p>
      <p class="muted">
        For local runs, open the link that <code>swarmdex dashboard</code> prints.
      </p>
    </form>
  );
}
