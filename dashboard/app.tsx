import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { IdentityContext } from "./access.ts";
import { AgentsPage } from "./pages/agents.tsx";
import { DeliveriesPage } from "./pages/deliveries.tsx";
import { LayersPage } from "./pages/layers.tsx";
import { RunnersPage } from "./pages/runners.tsx";
import { SignInPage } from "./pages/sign-in.tsx";
import { SkillsPage } from "./pages/skills.tsx";
import { SwarmsPage } from "./pages/swarms.tsx";
import { TemplatesPage } from "./pages/templates.tsx";
import { Empty } from "./parts/states.tsx";
import { ThemeSwitch } from "./parts/theme.tsx";
import { link, type Route, useRoute } from "./route.ts";
import { ClientContext, useSession } from "./session.ts";
import { SwarmPage } from "./swarm/page.tsx";

const SECTIONS = ["Swarms", "Templates", "Agents", "Skills", "Layers", "Runners", "Deliveries"];

function Page({ page, id, query }: Route): VNode {
  if (page === "swarms") return id ? <SwarmPage key={id} id={id} query={query} /> : <SwarmsPage query={query} />;
  if (page === "templates") return <TemplatesPage query={query} />;
  if (page === "agents") return <AgentsPage query={query} />;
  if (page === "skills") return <SkillsPage query={query} />;
  if (page === "layers") return <LayersPage query={query} />;
  if (page === "runners") return <RunnersPage />;
  if (page === "deliveries") return <DeliveriesPage query={query} />;
  return <Empty title="There is no such page" />;
}

export function App(): VNode {
  const session = useSession();
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  const place = `${route.page}/${route.id}`;
  const shown = useRef(place);
  // As after a page load, the keyboard and a screen reader start again from the top.
  useEffect(() => {
    if (shown.current === place) return;
    shown.current = place;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  return (
    <>
      <header class="top">
        <a class="brand" href={link("swarms")}>
          <img src="/icon.svg" alt="" width="22" height="22" />
          swarmdex
        </a>
        {session.client && (
          <nav aria-label="Sections">
            {SECTIONS.map((title) => (
              <a
                key={title}
                href={link(title.toLowerCase())}
                aria-current={title.toLowerCase() === route.page && "page"}
              >
                {title}
              </a>
            ))}
          </nav>
        )}
        <div class="actions">
          <ThemeSwitch />
          {session.client && (
            <button type="button" class="quiet" onClick={session.signOut}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <ClientContext.Provider key={session.client?.token} value={session.client}>
          <IdentityContext.Provider value={session.identity}>
            {session.client ? <Page {...route} /> : <SignInPage session={session} />}
          </IdentityContext.Provider>
        </ClientContext.Provider>
      </main>
    </>
  );
}
