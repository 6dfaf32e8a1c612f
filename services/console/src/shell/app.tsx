import { type ReactElement, useEffect, useState } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import type { Viewer } from "#protocol";
import { ActivityPage } from "../activity/feed.tsx";
import { ProposalPage } from "../activity/proposal.tsx";
import { SessionPage } from "../activity/session.tsx";
import { SessionsPage } from "../activity/sessions.tsx";
import { SqlPage } from "../activity/sql.tsx";
import { AgentPage } from "../agents/agent.tsx";
import { AgentsPage } from "../agents/list.tsx";
import { api, forgetSession, hasSession } from "../api/http.ts";
import { followLive, useLive } from "../api/live.ts";
import { useRead } from "../api/queries.ts";
import { useHasRole, ViewerContext } from "../api/viewer.ts";
import { InboxPage } from "../inbox/inbox.tsx";
import { ResultBanners } from "../inbox/results.tsx";
import { OverviewPage } from "../overview/overview.tsx";
import { PolicyPage } from "../policy/policy.tsx";
import { Loaded } from "../ui/parts.tsx";
import { ElevationBanners } from "./elevations.tsx";
import { SignIn } from "./sign-in.tsx";
import { StopBanners, StopButton } from "./stops.tsx";

const TABS = [
  { name: "Inbox", path: "/", covers: /^\/($|requests)/ },
  { name: "Activity", path: "/activity", covers: /^\/(activity|sessions|sql)/ },
  { name: "Overview", path: "/overview", covers: /^\/overview/ },
  { name: "Agents", path: "/agents", covers: /^\/agents/ },
  { name: "Policy", path: "/policy", covers: /^\/policy/ },
];

export function App({ signInProblem }: { signInProblem?: string }): ReactElement {
  const viewer = useRead<Viewer>("/console/session", { enabled: hasSession(), everyMs: 10_000 });
  if (!hasSession()) return <SignIn problem={signInProblem} />;
  return (
    <Loaded read={viewer}>
      {(known) => (
        <ViewerContext value={known}>
          <Frame viewer={known} signInProblem={signInProblem} />
        </ViewerContext>
      )}
    </Loaded>
  );
}

function Frame({ viewer, signInProblem }: { viewer: Viewer; signInProblem?: string }): ReactElement {
  const [problem, setProblem] = useState(signInProblem);
  const seesRequests = useHasRole("approver", "operator");
  const connection = useLive((live) => live.connection);
  // One stream serves the page for as long as it is open.
  useEffect(() => void followLive(seesRequests), []);
  return (
    <>
      <header className="top">
        <span className="brand">Holdpoint</span>
        <Tabs seesRequests={seesRequests} />
        <span className="viewer muted" title={viewer.roles.join(", ")}>
          {viewer.name}
        </span>
        <button
          type="button"
          className="quiet"
          onClick={() => api("/console/session", { method: "DELETE" }).finally(forgetSession)}
        >
          Sign out
        </button>
        <StopButton />
      </header>
      <section className="notices" aria-label="Notices" aria-live="assertive">
        {connection === "lost" && (
          <div className="banner warn">
            The connection to Holdpoint is lost, so this page may be out of date. Reconnecting…
          </div>
        )}
        {problem && (
          <div className="banner bad" role="alert">
            <span>
              {problem} You are still signed in as {viewer.name}.
            </span>
            <button type="button" onClick={() => setProblem(undefined)}>
              Dismiss
            </button>
          </div>
        )}
        <StopBanners />
        <ElevationBanners />
        <ResultBanners />
      </section>
      <main>
        <Switch>
          <Route path="/activity" component={ActivityPage} />
          <Route path="/activity/:id" component={ProposalPage} />
          <Route path="/sessions" component={SessionsPage} />
          <Route path="/sql" component={SqlPage} />
          <Route path="/sessions/:id" component={SessionPage} />
          <Route path="/overview" component={OverviewPage} />
          <Route path="/agents" component={AgentsPage} />
          <Route path="/agents/:name" component={AgentPage} />
          <Route path="/policy" component={PolicyPage} />
          <Route>{seesRequests ? <InboxPage /> : <Redirect to="/activity" replace />}</Route>
        </Switch>
      </main>
    </>
  );
}

function Tabs({ seesRequests }: { seesRequests: boolean }): ReactElement {
  const [location] = useLocation();
  const waiting = useLive(({ requests }) => requests.filter(({ state }) => state === "pending").length);
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Holdpoint` : "Holdpoint";
  }, [waiting]);
  return (
    <nav aria-label="Pages">
      {TABS.slice(seesRequests ? 0 : 1).map(({ name, path, covers }) => (
        <Link key={path} href={path} aria-current={covers.test(location) ? "page" : undefined}>
          {name}
          {path === "/" && waiting > 0 && <span className="count">{waiting}</span>}
        </Link>
      ))}
    </nav>
  );
}
