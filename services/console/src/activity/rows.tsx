import type { ReactElement } from "react";
import { Link } from "wouter";
import type { ProposalRow } from "#protocol";
import { describePlace } from "#protocol/place";
import { proposalLink } from "../ui/links.ts";
import { Badge } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";

/** What became of it, in a word or two. */
export function endingIn({ state, undone, edited_by, outcome_from }: ProposalRow): string {
  if (undone) return undone === "whole" ? "undone" : "partly undone";
  if (edited_by) return `edited, ${state === "rejected" ? "not run" : state}`;
  return outcome_from === "agent" ? `${state} (its own word)` : state;
}

/** `brief` leaves out the agent. */
export function ProposalRows({ rows, brief = false }: { rows: ProposalRow[]; brief?: boolean }): ReactElement {
  return (
    <ul className="feed">
      {rows.map((row) => {
        const { agent, proposal_id: id, time, summary, original, verdict, state, places } = row;
        return (
          <li key={`${agent}/${id}`}>
            <Link href={proposalLink(agent, id)}>
              <Time at={time} />
              {!brief && <span className="agent">{agent}</span>}
              <span className="verdict">
                <Badge tone={original ? "warn" : undefined}>{original ? "edit" : verdict}</Badge>
              </span>
              <code>
                <Text>{original ? `${original.slice(0, 150)} → ${summary.slice(0, 150)}` : summary.slice(0, 300)}</Text>
              </code>
              {!brief && places.length > 0 && (
                <span className="place">
                  <Text>{places.map(describePlace).join("; ")}</Text>
                </span>
              )}
              <span className={`state ${state}`}>{endingIn(row)}</span>
            </Link>
          </li>
        );
      })}
    </ul>
  );
}
