import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { IdentityContext, useIsLocal } from "./access.ts";
import { useOverdueSince } from "./hanging.ts";
import { AgentsPage } from "./pages/agents.tsx";
import { DeliveriesPage } from "./pages/deliveries.tsx";
import { LayersPage } from "./pages/layers.tsx";
import { RunnersPage } from "./pages/runners.tsx";
import { SignInPage } from "./pages/sign-in.tsx";
import { SkillsPage } from "./pages/skills.tsx";
import { SwarmsPage } from "./pages/swarms.tsx";
import { TemplatesPage } from "./pages/templates.tsx";
import { Account } from "./parts/account.tsx";
import { Empty } from "./parts/states.tsx";
import { ThemeSwitch } from "./parts/theme.tsx";
import { usePlace } from "./place.ts";
import { link, type Route, useRoute } from "./route.ts";
import { ClientContext, type Session, useSession } from "./session.ts";
import { SwarmPage } from "./swarm/page.tsx";

const SECTIONS = ["Swarms", "Templates", "Agents", "Skills", "Layers", "Runners", "Deliveries"];

function Page({ page, id, query }: Route): VNode {
  const isLocal = useIsLocal();
  if (page === "swarms") return id ? <SwarmPage key={id} id={id} query={query} /> : <SwarmsPage query={query} />;
  if (isLocal) {
    return (
      <Empty title="This page needs a server">
        Local runs take their agents from the repository's <code>agents/</code> and <code>.claude/</code>.
      </Empty>
    );
  }
  if (page === "templates") return <TemplatesPage query={query} />;
  if (page === "agents") return <AgentsPage query={query} />;
  if (page === "skills") return <SkillsPage query={query} />;
  if (page === "layers") return <LayersPage query={query} />;
  if (page === "runners") return <RunnersPage />;
  if (page === "deliveries") return <DeliveriesPage query={query} />;
  return <Empty title="There is no such page" />;
}

function Sections({ current }: { current: string }): VNode {
  const titles = useIsLocal() ? ["Swarms"] : SECTIONS;
  return (
    <nav aria-label="Sections">
      {titles.map((title) => (
        <a key={title} href={link(title.toLowerCase())} aria-current={title.toLowerCase() === current && "page"}>
          {title}
        </a>
      ))}
    </nav>
  );
}

function Content({ session, route }: { session: Session; route: Route }): VNode {
  if (session.isCheckingLink) return <p class="empty loading">Signing in…</p>;
  if (!session.client) return <SignInPage session={session} />;
  return (
    <ClientContext.Provider key={session.client.token} value={session.client}>
      {session.problem && (
        <div class="notice failed" role="alert">
          <span>{session.problem}. You are still signed in as before.</span>
          <button type="button" onClick={session.dismissProblem}>
            Dismiss
          </button>
        </div>
      )}
      <Page {...route} />
    </ClientContext.Provider>
  );
}

function StaleNotice(): VNode | null {
  const since = useOverdueSince();
  if (!since) return null;
  return (
    <p class="notice stale pending" role="alert">
      A request has had no answer since {since.toLocaleTimeString()}, so this page may be out of date. It keeps trying.
    </p>
  );
}

export function App(): VNode {
  const session = useSession();
  const main = useRef<HTMLElement>(null);
  usePlace(main);
  // Last, since listeners run in this order and its own draws the next page.
  const route = useRoute();

  return (
    <IdentityContext.Provider value={session.identity}>
      <header class="top">
        <a class="brand" href={link("swarms")}>
          <img src="/icon.svg" alt="" width="22" height="22" />
          swarmdex
        </a>
        {session.client && <Sections current={route.page} />}
        <div class="actions">
          <ThemeSwitch />
          {session.client && <Account session={session} />}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Content session={session} route={route} />
      </main>
      <StaleNotice />
    </IdentityContext.Provider>
  );
}
