import type { ReactElement } from "react";
import { Link } from "wouter";
import type { AuditReply, Status } from "#protocol";
import { useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { Changes } from "../inbox/changes.tsx";
import { Effects } from "../ui/findings.tsx";
import { requestLink, sessionLink, useNamed } from "../ui/links.ts";
import { Badge, Facts, Loaded, Page, Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Timeline } from "./timeline.tsx";
import { UndoButton } from "./undo.tsx";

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
    <Page
      title="Proposal"
      aside={
        result && status?.execute && execution?.counts?.undoable && <UndoButton what="action" id={id} agent={agent} />
      }
    >
      <Loaded read={read}>
        {(proposal) => (
          <>
            <pre className="code action">
              <Text>{proposal.summary}</Text>
            </pre>
            <p>
              <Badge>{proposal.state}</Badge> <Text>{proposal.answer}</Text>{" "}
              {proposal.state === "pending" && enabled && (
                <Link href={requestLink(proposal.agent, id)}>Open the request</Link>
              )}
            </p>
            <Facts
              rows={[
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
              ]}
            />
            <Section title="Effects">
              <Effects effects={proposal.effects} />
            </Section>
            {execution?.counts && <Changes id={id} agent={proposal.agent} />}
            <Section title="Events">
              <Timeline events={proposal.events} />
            </Section>
            {output && (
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
