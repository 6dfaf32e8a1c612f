import type { ReactElement } from "react";
import { Link } from "wouter";
import type { AuditReply, Status } from "#protocol";
import { useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { Changes } from "../inbox/changes.tsx";
import { Failure, GrantsGiven, UndoneNotice } from "../inbox/outcome.tsx";
import { Effects } from "../ui/findings.tsx";
import { requestLink, sessionLink, useNamed } from "../ui/links.ts";
import { Badge, Facts, Loaded, Page, Section, toneOf } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { endingIn } from "./rows.tsx";
import { Timeline } from "./timeline.tsx";
import { UndoButton } from "./undo.tsx";

function outcomeOf({ events, outcome_from }: AuditReply<"proposal">): string | undefined {
  const why = events.findLast(({ type }) => type === "ended")?.data.why;
  return why ? `${why}${outcome_from === "agent" ? " That is the agent's own report." : ""}` : undefined;
}

export function ProposalPage(): ReactElement {
  const { id, agent } = useNamed();
  const options = { query: { agent }, everyMs: 3000 };
  const read = useRead<AuditReply<"proposal">>(`/v1/audit/proposals/${encodeURIComponent(id)}`, options);
  // Output and diffs are not redacted, so analysts see neither.
  const enabled = useHasRole("approver", "operator");
  const status = useRead<Status>(`/v1/proposals/${encodeURIComponent(id)}`, {
    query: { agent },
    enabled,
    version: read.data?.state,
  }).data;
  const { result, execution } = status ?? {};
  const output = `${result?.stdout ?? ""}${result?.stderr ?? ""}`;
  return (
    <Page title="Proposal" aside={read.data && <UndoButton what="action" id={id} agent={read.data.agent} />}>
      <Loaded read={read}>
        {(proposal) => (
          <>
            <UndoneNotice recorded={proposal} />
            <pre className="code action">
              <Text>{proposal.summary}</Text>
            </pre>
            <p>
              <Badge tone={proposal.undone || proposal.edited_by ? "warn" : toneOf(proposal.state)}>
                {endingIn(proposal)}
              </Badge>{" "}
              <Text>{proposal.answer}</Text>{" "}
              {enabled && proposal.events.some(({ type }) => type === "requested" || type === "joined") && (
                <Link href={requestLink(proposal.agent, id)}>Open the request</Link>
              )}
            </p>
            <Failure recorded={proposal} />
            <Facts
              rows={[
                ["Outcome", outcomeOf(proposal)],
                ["Proposed as", proposal.original],
                [
                  "Agent",
                  <Link key="agent" href={`/agents/${proposal.agent}`}>
                    {proposal.agent}
                  </Link>,
                ],
                [
                  "Session",
                  proposal.session && (
                    <Link key="session" href={sessionLink(proposal.agent, proposal.session)}>
                      {proposal.session}
                    </Link>
                  ),
                ],
                ["Id", id],
                ["Trace", proposal.trace_id],
                ["Policy", proposal.policy_hash],
                [
                  "To undo",
                  !status?.execute &&
                    execution?.counts?.undoable &&
                    !proposal.undone &&
                    `Run “holdpoint undo ${id}” on the agent's machine, which keeps the files.`,
                ],
              ]}
            />
            <Section title="Effects">
              <Effects effects={proposal.effects} />
            </Section>
            <GrantsGiven events={proposal.events} />
            {execution?.counts && <Changes id={id} agent={proposal.agent} />}
            <Section title="Events">
              <Timeline events={proposal.events} />
            </Section>
            {output && output.trim() !== proposal.error && (
              <Section title="Output">
                <pre className="code">
                  <Text>{output}</Text>
                </pre>
              </Section>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
