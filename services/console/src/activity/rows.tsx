import type { ReactElement } from "react";
import { Link } from "wouter";
import type { ProposalRow } from "#protocol";
import { proposalLink } from "../ui/links.ts";
import { Badge } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";

/** `brief` leaves out the agent. */
export function ProposalRows({ rows, brief = false }: { rows: ProposalRow[]; brief?: boolean }): ReactElement {
  return (
    <ul className="feed">
      {rows.map(({ agent, proposal_id: id, time, summary, verdict, state }) => (
        <li key={`${agent}/${id}`}>
          <Link href={proposalLink(agent, id)}>
            <Time at={time} />
            {!brief && <span className="agent">{agent}</span>}
            <span className="verdict">
              <Badge>{verdict}</Badge>
            </span>
            <code>
              <Text>{summary.slice(0, 300)}</Text>
            </code>
            <span className={`state ${state}`}>{state}</span>
          </Link>
        </li>
      ))}
    </ul>
  );
}
