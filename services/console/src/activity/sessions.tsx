import type { ReactElement } from "react";
import { Link } from "wouter";
import type { AuditReply } from "#protocol";
import { useRead } from "../api/queries.ts";
import { sessionLink } from "../ui/links.ts";
import { Loaded, Page } from "../ui/parts.tsx";
import { plural } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";
import { Pager, SCOPE, ScopeFilters, useSearch, Views } from "./filters.tsx";

export function SessionsPage(): ReactElement {
  const search = useSearch(SCOPE);
  const read = useRead<AuditReply<"sessions">>("/v1/audit/sessions", { query: search.query, keepsLast: true });
  return (
    <Page title="Activity">
      <Views />
      <ScopeFilters search={search} />
      <Loaded read={read}>
        {({ sessions, next }) => (
          <>
            {sessions.length === 0 && <p className="muted">No session matches.</p>}
            <ul className="feed">
              {sessions.map(({ agent, session, began, latest, actions, asked, blocked }) => (
                <li key={`${agent}/${session}`}>
                  <Link href={sessionLink(agent, session)}>
                    <span>
                      <Time at={began} /> – <Time at={latest} />
                    </span>
                    <span className="agent">{agent}</span>
                    <code>{session}</code>
                    <span className="state">
                      {plural(actions, "action")}, {asked} asked, {blocked} blocked
                    </span>
                  </Link>
                </li>
              ))}
            </ul>
            <Pager search={search} next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
