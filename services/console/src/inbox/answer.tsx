import { type ReactElement, useEffect, useState } from "react";
import type { Ballot, ListedRequest, OpenedRequest } from "#protocol";
import { answer, useAnswers } from "../api/answers.ts";
import { useChange } from "../api/queries.ts";
import { keyOf } from "../api/requests.ts";
import { useViewerName } from "../api/viewer.ts";
import { Badge } from "../ui/parts.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { sentence, Text } from "../ui/text.tsx";
import { DIALOGS } from "./answer-dialogs.tsx";
import { RejectAll } from "./groups.tsx";
import { endingOf } from "./outcome.tsx";
import { ResultLine } from "./results.tsx";

/** A click or key that comes sooner than this after a request appears was meant for something else. */
const ARMING_MS = 600;

type DialogName = keyof typeof DIALOGS;

const ANSWERS = [
  { name: "approve", label: "Approve", key: "A", hint: "⇧A", bar: "approve" },
  { name: "reject", label: "Reject", key: "r", hint: "R", bar: "answer" },
  { name: "edit", label: "Edit", key: "e", hint: "E", bar: "answer" },
  { name: "grant", label: "Grant", key: "g", hint: "G", bar: "approve" },
] as const;

function obstacleTo(shown: OpenedRequest, now: OpenedRequest): string | undefined {
  if (now.state !== "pending") return `This request no longer waits for an answer: it is ${now.state}.`;
  return now.digest === shown.digest ? undefined : "This request has changed. Close this, and read it again.";
}

interface BarProps {
  request: OpenedRequest;
  alike: ListedRequest[];
  isUndone: boolean;
}

/** An open dialog keeps the request as it was when it opened, and outlives any change to it. */
export function AnswerBar({ request, alike, isUndone }: BarProps): ReactElement {
  const voter = useViewerName();
  const own = useAnswers((all) => all[keyOf(request)]);
  const [open, setOpen] = useState<{ name: DialogName; shown: OpenedRequest }>();
  const approval = useChange(() => answer(request, voter, { choice: "approve" }));
  const Open = open && DIALOGS[open.name];
  const act = (name: DialogName): void =>
    name === "approve" && !request.confirm ? approval.mutate() : setOpen({ name, shown: request });
  return (
    <div className="answer-bar">
      {own && <ResultLine answer={own} />}
      {request.state === "pending" ? (
        <Answers key={request.digest} request={request} act={own?.result === "sending" ? undefined : act} />
      ) : (
        <Ending request={request} isUndone={isUndone} />
      )}
      <RejectAll requests={alike} label="Reject all # like it" />
      {Open && (
        <Open
          request={open.shown}
          vote={(ballot: Ballot) => answer(open.shown, voter, ballot)}
          obstacle={obstacleTo(open.shown, request)}
          onClose={() => setOpen(undefined)}
        />
      )}
    </div>
  );
}

export function BarredAnswers({ request }: { request: ListedRequest }): ReactElement {
  return (
    <div className="answer-bar">
      {request.state === "pending" ? <Answers request={request} /> : <Ending request={request} />}
    </div>
  );
}

function Ending({ request, isUndone }: { request: ListedRequest; isUndone?: boolean }): ReactElement {
  const hasRun = ["running", "succeeded", "failed", "unknown"].includes(request.state);
  return (
    <p role="status">
      <Badge>{isUndone ? "undone" : endingOf(request)}</Badge>{" "}
      <Text>
        {isUndone
          ? "It ran, and has been taken back."
          : request.elevates
            ? request.next
            : hasRun
              ? `${request.next}${request.execute || request.state === "unknown" ? "" : " That is the agent's own report."}`
              : `The agent was told: ${request.next}`}
      </Text>
    </p>
  );
}

function Answers({
  request: { bars, confirm, elevates },
  act,
}: {
  request: ListedRequest;
  act?: (name: DialogName) => void;
}): ReactElement {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);
  const offered = ANSWERS.filter(({ name }) => !elevates || name === "approve" || name === "reject");
  const ready = offered.filter(({ name, bar }) => act && isArmed && !bars[bar] && !(name === "grant" && confirm));
  useShortcuts(Object.fromEntries(ready.map(({ key, name }) => [key, () => act?.(name)])));
  return (
    <>
      {bars.approve && (
        <p id="bar" className="bar muted">
          <Text>{`You cannot ${bars.answer ? "answer" : "approve"} this. ${sentence(bars.approve)}.`}</Text>
        </p>
      )}
      {offered.map((each) => (
        <button
          key={each.name}
          type="button"
          className={each.name}
          disabled={!ready.includes(each)}
          title={
            each.name === "grant" && confirm
              ? "There is no standing grant for what is dangerous in production"
              : undefined
          }
          aria-describedby={bars[each.bar] && "bar"}
          onClick={() => act?.(each.name)}
        >
          {each.label} <kbd aria-hidden>{each.hint}</kbd>
        </button>
      ))}
    </>
  );
}
