import { dataOf } from "@satay/client";
import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ComparePage } from "./compare/ComparePage";
import { CronPage, CronsPage } from "./definitions/CronsPage";
import { HooksPage } from "./definitions/HooksPage";
import { QueuesPage } from "./definitions/QueuesPage";
import { TaskPage, TasksPage } from "./definitions/TasksPage";
import { WorkflowPage, WorkflowsPage } from "./definitions/WorkflowsPage";
import { Access, satay, session, syncClock, type Role } from "./lib/api";
import { asError, useResource } from "./lib/resource";
import { href, useRoute, type Route } from "./lib/route";
import { SilentSince, useSilentSince } from "./lib/silence";
import { toggleTheme } from "./lib/theme";
import { signOut, token } from "./lib/token";
import { OverviewPage } from "./overview/OverviewPage";
import { RunPage } from "./run/RunPage";
import { RunsPage } from "./runs/RunsPage";
import { SignIn } from "./SignIn";
import { Icon } from "./ui/Icon";
import { Empty, Loaded, Notice } from "./ui/Notice";
import { Button, PageHead } from "./ui/parts";
import { Silence } from "./ui/Silence";

const SECTIONS = ["Overview", "Runs", "Queues", "Workflows", "Tasks", "Crons", "Hooks"];
const ROLE_WORDS: Record<Role, string> = { admin: "", run: "Run token", read: "Read only" };
const REAL_CLOCK_MS = 60_000;
const MANUAL_CLOCK_MS = 1000;

function Page({ route: { path, query } }: { route: Route }): JSX.Element {
  const [section = "overview", name] = path;
  const [fault] = useErrorBoundary() as [unknown, unknown];
  if (fault) {
    const reload = <Button icon="retry" onClick={() => location.reload()}>Reload</Button>;
    return (
      <Notice tone="bad" icon="warning" action={reload} alert>
        <strong>Studio could not draw this page</strong><p>{asError(fault).message}</p>
      </Notice>
    );
  }
  switch (section) {
    case "overview": return <OverviewPage query={query} />;
    case "runs": return name ? <RunPage id={name} query={query} /> : <RunsPage query={query} />;
    case "compare": return <ComparePage query={query} />;
    case "workflows": return name ? <WorkflowPage name={name} query={query} /> : <WorkflowsPage />;
    case "tasks": return name ? <TaskPage name={name} /> : <TasksPage />;
    case "queues": return <QueuesPage only={path.slice(1)} />;
    case "crons": return name ? <CronPage name={name} /> : <CronsPage />;
    case "hooks": return <HooksPage />;
  }
  return (
    <>
      <PageHead title="No such page" />
      <Empty title="Studio has nothing at this address"><p><a href={href(["runs"])}>Go to the runs</a></p></Empty>
    </>
  );
}

function Header({ section, role, manual }: { section: string; role: Role | undefined; manual: boolean }): JSX.Element {
  return (
    <header class="top">
      <a class="brand" href={href(["overview"])}><img src="studio/icon.svg" alt="" />Satay <span>Studio</span></a>
      {role && (
        <nav aria-label="Sections">
          {SECTIONS.map((title) => (
            <a key={title} href={href([title.toLowerCase()])} aria-current={section === title.toLowerCase() && "page"}>
              {title}
            </a>
          ))}
        </nav>
      )}
      <div class="top-end">
        {manual && <span class="tag warn">Manual clock</span>}
        {role && ROLE_WORDS[role] && <span class="tag"><Icon name="lock" />{ROLE_WORDS[role]}</span>}
        <a class="top-link" href="docs">API</a>
        <button type="button" class="icon-button" aria-label="Switch theme" title="Switch theme" onClick={toggleTheme}>
          <Icon name="theme" />
        </button>
        {role && token() && (
          <button type="button" class="icon-button" aria-label="Sign out" title="Sign out" onClick={signOut}>
            <Icon name="exit" />
          </button>
        )}
      </div>
    </header>
  );
}

export function App(): JSX.Element {
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  const [refused, setRefused] = useState(false);
  const [manual, setManual] = useState(false);
  useLayoutEffect(() => session.addEventListener("refused", () => setRefused(true)), []);
  const access = useResource(async (signal) => {
    const [{ role }, { mode }] = await Promise.all([
      dataOf(satay().api.GET("/v1/access", { signal })), syncClock(signal),
    ]);
    setManual(mode === "manual");
    return role;
  }, [], { everyMs: refused ? undefined : manual ? MANUAL_CLOCK_MS : REAL_CLOCK_MS });

  const page = href(route.path);
  useEffect(() => {
    // Following a link removes it, and with it the keyboard's place.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  const role = refused ? undefined : access.data;
  const [section = "overview"] = route.path;
  const silentSince = useSilentSince(role !== undefined);
  return (
    <SilentSince.Provider value={silentSince}>
      <Header section={section === "compare" ? "runs" : section} role={role} manual={manual} />
      <main ref={main} tabIndex={-1}>
        <Silence />
        {refused && <SignIn />}
        {!refused && !role && <Loaded resource={access} what="Studio">{() => null}</Loaded>}
        {role && <Access.Provider value={role}><Page key={page} route={route} /></Access.Provider>}
      </main>
    </SilentSince.Provider>
  );
}
