import { type MouseEvent, memo, type ReactElement, useEffect, useRef } from "react";
import { navigate } from "wouter/use-browser-location";
import type { ListedRequest } from "#protocol";
import type { Answer } from "../api/answers.ts";
import { Badge } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Countdown } from "../ui/time.tsx";
import { consequenceOf } from "./consequence.ts";
import { endingOf } from "./outcome.tsx";
import { ResultBadge } from "./results.tsx";
import { Gravity, Outlook, Places } from "./tags.tsx";

interface RowProps {
  request: ListedRequest;
  answer?: Answer;
  isSelected: boolean;
}

function Standing({ request, answer }: Omit<RowProps, "isSelected">): ReactElement {
  const isPending = request.state === "pending";
  const waits = isPending && request.uncounted.some(({ why }) => !why);
  return (
    <span className="standing">
      {request.agentRevoked && <Badge tone="bad">agent revoked</Badge>}
      {answer && (answer.result !== "counted" || (isPending && answer.choice === "approve")) ? (
        <ResultBadge answer={answer} />
      ) : (
        waits && <Badge tone="warn">vote waiting</Badge>
      )}
      {isPending ? (
        <span>
          <Countdown deadline={request.deadline} /> left
        </span>
      ) : (
        <Badge>{endingOf(request)}</Badge>
      )}
    </span>
  );
}

// A plain anchor: a thousand router links would each draw again on every move.
export const Row = memo(function Row({ request, answer, isSelected }: RowProps): ReactElement {
  const row = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (isSelected && !row.current?.matches(":hover")) row.current?.scrollIntoView({ block: "nearest" });
  }, [isSelected]);
  return (
    <li ref={row} className={request.state !== "pending" ? "answered" : request.production ? "production" : undefined}>
      <a href={request.link} aria-current={isSelected || undefined} onClick={followInPage}>
        <strong>
          <Text>{consequenceOf(request, false)}</Text>
        </strong>
        <code>
          <Text>{request.summary.slice(0, 200)}</Text>
        </code>
        <span className="meta">
          <Gravity request={request} />
          <Places request={request} />
        </span>
        <span className="meta">
          <span className="agent">{request.agent}</span>
          {request.state === "pending" && <Outlook request={request} />}
          <Standing request={request} answer={answer} />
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
