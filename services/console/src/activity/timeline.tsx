import type { ReactElement } from "react";
import { Link } from "wouter";
import type { StoredEvent } from "#protocol";
import { proposalLink } from "../ui/links.ts";
import { Badge } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";

/** The fields that say most, whatever the type of event. The rest is one click away. */
const TELLING_FIELDS = ["voter", "by", "note", "impact", "lost", "why", "message"];

function gist({ type, data }: StoredEvent): string {
  const rules = Array.isArray(data.reasons) ? data.reasons.map(({ rule }) => rule) : [];
  const words = TELLING_FIELDS.map((field) =>
    field === "by" && Array.isArray(data.approvers) ? `by ${data.approvers.join(" and ")}` : data[field],
  ).filter((value) => typeof value === "string");
  const exit = typeof data.exitCode === "number" && !data.why ? [`exit code ${data.exitCode}`] : [];
  const edit = type === "modified" ? [`to “${data.summary}”`] : [];
  const claim = typeof data.reason === "string" ? [`gave the reason “${data.reason}”`] : [];
  return [
    ...new Set(rules),
    ...claim,
    ...words,
    ...edit,
    ...exit,
    ...(data.counted === false ? ["not counted"] : []),
  ].join(" · ");
}

/** Actions overlap in time, so each one's events are kept together, at the place of its first. */
function byProposal(events: StoredEvent[]): StoredEvent[] {
  const groups = new Map<string | number, StoredEvent[]>();
  for (const event of events) {
    const key = event.proposal_id ? `${event.agent}/${event.proposal_id}` : event.seq;
    groups.set(key, [...(groups.get(key) ?? []), event]);
  }
  return [...groups.values()].flat();
}

export function Timeline({ events }: { events: StoredEvent[] }): ReactElement {
  return (
    <ol className="timeline">
      {byProposal(events).map((event) => {
        const { seq, time, type, agent, proposal_id: id, data } = event;
        const word = data.verdict ?? data.choice ?? data.state;
        return (
          <li key={seq} className={type === "proposed" || !id ? "opening" : undefined}>
            {type === "proposed" && (
              <Link href={proposalLink(agent, id)}>
                <code>
                  <Text>{String(data.summary)}</Text>
                </code>
              </Link>
            )}
            <details>
              <summary>
                <Time at={time} />
                <span className="type">{type === "reported" ? "agent reported" : type.replaceAll("_", " ")}</span>
                <span>
                  {typeof word === "string" && <Badge>{word}</Badge>} <Text>{gist(event)}</Text>
                </span>
              </summary>
              <pre className="code">
                <Text>{JSON.stringify(data, null, 2)}</Text>
              </pre>
            </details>
          </li>
        );
      })}
    </ol>
  );
}
