import type { ReactElement } from "react";
import { Link } from "wouter";
import type { AuditReply, GrantTerms, RequestSummary, StoredEvent } from "#protocol";
import { GrantTermsView } from "../agents/grants.tsx";
import { Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";

/** An agent that runs its own actions is refused the original, and told to propose the edit. */
export function endingOf({ state, editedBy, votes }: RequestSummary): string {
  return state === "rejected" && editedBy && votes.at(-1)?.choice !== "reject" ? "edited" : state;
}

export function UndoneNotice({ recorded }: { recorded?: AuditReply<"proposal"> }): ReactElement | null {
  const event = recorded?.undone && recorded.events.findLast(({ type }) => type === "undone");
  if (!event) return null;
  const { by, lost } = event.data;
  return (
    <p className="notice warn undone" role="status">
      <strong>{lost ? "Partly undone" : "Undone"}</strong> by <Text>{String(by)}</Text> at <Time at={event.time} />.{" "}
      {Boolean(lost) && <Text>{String(lost)}</Text>}
    </p>
  );
}

export function Failure({ recorded }: { recorded?: AuditReply<"proposal"> }): ReactElement | null {
  if (!recorded?.error) return null;
  return (
    <Section title="Error">
      <pre className="code error">
        <Text>{recorded.error}</Text>
      </pre>
    </Section>
  );
}

/** The standing grants that came with this request's approval. */
export function GrantsGiven({ events = [] }: { events?: StoredEvent[] }): ReactElement | null {
  const given = events.filter(({ type }) => type === "grant_given");
  if (given.length === 0) return null;
  return (
    <Section title="Standing grant">
      {given.map(({ seq, agent, data }) => {
        const revoked = events.find((event) => event.type === "grant_revoked" && event.data.grant === data.id);
        return (
          <div key={seq} className="standing-grant">
            <GrantTermsView terms={data as unknown as GrantTerms} verb="was allowed to do" />
            <span className="muted">
              Given by {String(data.by)}.{" "}
              {revoked && (
                <>
                  Revoked by {String(revoked.data.by)} at <Time at={revoked.time} />.
                </>
              )}
            </span>
            <Link href={`/agents/${agent}`}>Grants in force</Link>
          </div>
        );
      })}
    </Section>
  );
}
