import { type ReactElement, useState } from "react";
import { Link } from "wouter";
import type { ListedRequest } from "#protocol";
import { answer } from "../api/answers.ts";
import { gravityOf } from "../api/live.ts";
import { keyOf } from "../api/requests.ts";
import { useViewerName } from "../api/viewer.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";
import { consequenceOf } from "./consequence.ts";
import { setFilters } from "./filters.tsx";
import { Gravity, isIrreversible, Outlook, Places } from "./tags.tsx";

/** A browser opens six connections to a host, and the page needs two for itself. */
const VOTES_AT_ONCE = 4;

/** It rejects those that were listed when it opened, and no request that arrives meanwhile. */
export function RejectAll({ requests, label }: { requests: ListedRequest[]; label: string }): ReactElement | null {
  const voter = useViewerName();
  const [shown, setShown] = useState<ListedRequest[]>();
  const [note, setNote] = useState("");
  const mine = requests.filter(({ state, bars }) => state === "pending" && !bars.answer);
  const reject = async (left: ListedRequest[]): Promise<void> => {
    // A failure has its own notice, and must not keep the others waiting.
    for (let next = left.shift(); next; next = left.shift())
      await answer(next, voter, { choice: "reject", note: note || undefined }).catch(() => {});
  };
  const act = async (): Promise<void> => {
    const left = [...(shown ?? [])];
    await Promise.all(Array.from({ length: VOTES_AT_ONCE }, () => reject(left)));
  };
  return (
    <>
      {mine.length > 1 && (
        <button type="button" className="reject" onClick={() => setShown(mine)}>
          {label.replace("#", String(mine.length))}
        </button>
      )}
      {shown && (
        <Dialog
          title={`Reject ${plural(shown.length, "request")}`}
          verb="Reject them"
          tone="danger"
          act={act}
          onClose={() => setShown(undefined)}
        >
          <Field
            label="Note for the agent (optional)"
            placeholder="What it should do instead"
            value={note}
            onChange={setNote}
          />
          <ul className="rows">
            {shown.map((request) => (
              <li key={keyOf(request)}>
                <code>
                  <Text>{request.summary.slice(0, 200)}</Text>
                </code>
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}

function Group({ members }: { members: [ListedRequest, ...ListedRequest[]] }): ReactElement {
  const waiting = members.filter(({ state }) => state === "pending");
  const lead = waiting.find(isIrreversible) ?? waiting[0] ?? members[0];
  return (
    <li className={waiting.length === 0 ? "answered" : lead.production ? "production" : undefined}>
      <div>
        <strong>
          <Text>{consequenceOf(lead, false)}</Text>
        </strong>
        {waiting.length > 1 && <span className="muted">, and {waiting.length - 1} more like it</span>}
        <p className="meta">
          <Gravity request={lead} />
          <span>{lead.agent}</span>
          <Places request={lead} />
          {waiting.length > 0 ? <Outlook request={lead} /> : <span>all answered</span>}
        </p>
      </div>
      <div className="buttons">
        {waiting.length === 1 && (
          <Link className="button" href={lead.link}>
            Open
          </Link>
        )}
        {waiting.length > 1 && (
          <button type="button" onClick={() => setFilters({ group: lead.group })}>
            Show {waiting.length}
          </button>
        )}
        <RejectAll requests={members} label="Reject all #" />
      </div>
    </li>
  );
}

/** Like requests together, the gravest first. Approval is always one request at a time. */
export function Groups({ requests }: { requests: ListedRequest[] }): ReactElement {
  const groups = new Map<string, [ListedRequest, ...ListedRequest[]]>();
  for (const request of requests.toSorted((first, second) => gravityOf(second) - gravityOf(first))) {
    if (!groups.get(request.group)?.push(request)) groups.set(request.group, [request]);
  }
  return (
    <section className="groups" aria-label="Groups">
      <header>
        <h2>{plural(groups.size, "group")} of like requests</h2>
        <span className="hint muted">
          Choose a request, or move through them with <kbd>J</kbd> and <kbd>K</kbd>.
        </span>
      </header>
      <ul>
        {[...groups].map(([group, members]) => (
          <Group key={group} members={members} />
        ))}
      </ul>
    </section>
  );
}
