import { type MouseEvent, memo, type ReactElement, useEffect, useRef } from "react";
import { useRoute, useSearchParams } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { RequestSummary } from "#protocol";
import { clearAnswered, keyOf, useLive } from "../api/live.ts";
import { Badge, ConnectAnAgent } from "../ui/parts.tsx";
import { useShortcuts, useShortcutsAreOff } from "../ui/shortcuts.ts";
import { Text } from "../ui/text.tsx";
import { Countdown } from "../ui/time.tsx";
import { consequenceOf } from "./consequence.ts";
import { RequestPane } from "./request.tsx";

export function InboxPage(): ReactElement {
  const requests = useLive((live) => live.requests);
  const isLoading = useLive((live) => live.connection === "connecting");
  const [, params] = useRoute("/requests/:id");
  const id = params ? decodeURIComponent(params.id) : undefined;
  const agent = useSearchParams()[0].get("agent") ?? undefined;
  const position = requests.findIndex((request) => request.id === id && request.agent === agent);
  const waiting = requests.filter(({ state }) => state === "pending").length;

  const open = (request: RequestSummary | undefined): void => request && navigate(request.link);
  useShortcuts({ j: () => open(requests[position + 1]), k: () => open(requests[position - 1]) });
  const shortcutsAreOff = useShortcutsAreOff();

  if (requests.length === 0 && !id) {
    return isLoading ? (
      <p className="muted loading">Loading…</p>
    ) : (
      <ConnectAnAgent title="Nothing is waiting for you" />
    );
  }
  return (
    <div className={`inbox ${id ? "has-request" : ""}`}>
      <section className="queue" aria-label="Requests">
        <header>
          <h1>{waiting.toLocaleString("en")} waiting</h1>
          {waiting < requests.length && (
            <button type="button" className="quiet" onClick={clearAnswered}>
              Clear answered
            </button>
          )}
        </header>
        {shortcutsAreOff && (
          <p className="notice warn" role="status">
            Shortcuts are off, since you seemed to be typing. <kbd>Esc</kbd> turns them on.
          </p>
        )}
        <ul>
          {requests.map((request, index) => (
            <Row key={keyOf(request)} request={request} isSelected={index === position} />
          ))}
        </ul>
      </section>
      {id ? (
        <RequestPane key={`${agent}/${id}`} id={id} agent={agent} listed={requests[position]} />
      ) : (
        <p className="hint muted">
          Choose a request, or move through them with <kbd>J</kbd> and <kbd>K</kbd>.
        </p>
      )}
    </div>
  );
}

// A plain anchor: a thousand router links would each draw again on every move.
const Row = memo(function Row({ request, isSelected }: { request: RequestSummary; isSelected: boolean }): ReactElement {
  const row = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (isSelected && !row.current?.matches(":hover")) row.current?.scrollIntoView({ block: "nearest" });
  }, [isSelected]);
  const isPending = request.state === "pending";
  return (
    <li ref={row} className={isPending ? request.risk : "answered"}>
      <a href={request.link} aria-current={isSelected || undefined} onClick={followInPage}>
        <strong>
          <Text>{consequenceOf(request)}</Text>
        </strong>
        <code>
          <Text>{request.summary.slice(0, 200)}</Text>
        </code>
        <span className="meta">
          <span>{request.agent}</span>
          {isPending ? (
            <span>
              <Countdown deadline={request.deadline} /> left
            </span>
          ) : (
            <Badge>{request.state}</Badge>
          )}
        </span>
      </a>
    </li>
  );
});

function followInPage(event: MouseEvent<HTMLAnchorElement>): void {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(event.currentTarget.href);
}
