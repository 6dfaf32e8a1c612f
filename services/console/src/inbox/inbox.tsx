import { type ReactElement, useState } from "react";
import { useRoute, useSearchParams } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { ListedRequest } from "#protocol";
import { useAnswers } from "../api/answers.ts";
import { clearAnswered, useLive } from "../api/live.ts";
import { keyOf } from "../api/requests.ts";
import { ConnectAnAgent } from "../ui/connect-an-agent.tsx";
import { useShortcuts, useShortcutsAreOff } from "../ui/shortcuts.ts";
import { clearFilters, FilterBar, matches, useFilters } from "./filters.tsx";
import { Groups } from "./groups.tsx";
import { RequestPane } from "./request.tsx";
import { Row } from "./row.tsx";

export function InboxPage(): ReactElement {
  const requests = useLive((live) => live.requests);
  const isLoading = useLive((live) => live.connection === "connecting");
  const answers = useAnswers((all) => all);
  const filters = useFilters();
  // A narrow screen has room for the list or for the groups.
  const [showsGroups, setShowsGroups] = useState(false);
  const [, params] = useRoute("/requests/:id");
  const id = params ? decodeURIComponent(params.id) : undefined;
  const agent = useSearchParams()[0].get("agent") ?? undefined;
  const position = requests.findIndex((request) => request.id === id && request.agent === (agent ?? request.agent));
  const selected = requests[position];
  const isShown = (request: ListedRequest): boolean => matches(filters, request, keyOf(request) in answers);
  const shown = requests.filter(isShown);
  const waiting = requests.filter(({ state }) => state === "pending");
  const hidden = waiting.length - shown.filter(({ state }) => state === "pending").length;

  const open = (request: ListedRequest | undefined): void => request && navigate(request.link);
  useShortcuts({
    j: () => open(requests.slice(position + 1).find(isShown)),
    k: () => open(requests.slice(0, Math.max(position, 0)).findLast(isShown)),
  });
  const shortcutsAreOff = useShortcutsAreOff();

  if (isLoading) return <p className="muted loading">Loading…</p>;
  if (requests.length === 0 && !id) return <ConnectAnAgent title="Nothing is waiting for you" />;
  return (
    <div className={`inbox ${id ? "has-request" : showsGroups && !filters.group ? "shows-groups" : ""}`}>
      <section className="queue" aria-label="Requests">
        <header>
          <h1>{waiting.length.toLocaleString("en")} waiting</h1>
          {hidden > 0 && (
            <button type="button" className="quiet" onClick={clearFilters}>
              Show {hidden} hidden
            </button>
          )}
          {requests.some((request) => request.state !== "pending" && request !== selected) && (
            <button type="button" className="quiet" onClick={clearAnswered}>
              Clear answered
            </button>
          )}
          {!filters.group && (
            <button type="button" className="quiet narrow-only" onClick={() => setShowsGroups(!showsGroups)}>
              {showsGroups ? "List" : "Groups"}
            </button>
          )}
        </header>
        <FilterBar waiting={waiting} />
        {shortcutsAreOff && (
          <p className="notice warn" role="status">
            Shortcuts are off, since you seemed to be typing. <kbd>Esc</kbd> turns them on.
          </p>
        )}
        <ul>
          {shown.map((request) => (
            <Row
              key={keyOf(request)}
              request={request}
              answer={answers[keyOf(request)]}
              isSelected={request === selected}
            />
          ))}
        </ul>
      </section>
      {id ? (
        <RequestPane
          key={`${agent}/${id}`}
          id={id}
          agent={agent}
          listed={selected}
          alike={shown.filter(({ group }) => group === selected?.group)}
        />
      ) : (
        <Groups requests={shown} />
      )}
    </div>
  );
}
