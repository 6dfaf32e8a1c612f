import type { ReactElement } from "react";
import { Link } from "wouter";
import type { AuditReply, Effect, ListedRequest, OpenedRequest, RequestDetail } from "#protocol";
import { actionsIn } from "#protocol/batch";
import { describeAction } from "#protocol/describe-action";
import { ProposalRows } from "../activity/rows.tsx";
import { useRead } from "../api/queries.ts";
import { requestPath } from "../api/requests.ts";
import { markParts } from "../ui/action-text.ts";
import { Cost, Effects, Reasons } from "../ui/findings.tsx";
import { proposalLink, sessionLink } from "../ui/links.ts";
import { Badge, Facts, Loaded, numbered, Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Countdown } from "../ui/time.tsx";
import { AnswerBar, BarredAnswers } from "./answer.tsx";
import { Changes } from "./changes.tsx";
import { consequenceOf } from "./consequence.ts";
import { Files } from "./files.tsx";
import { Failure, GrantsGiven, UndoneNotice } from "./outcome.tsx";
import { Gravity, Outlook, Places } from "./tags.tsx";
import { Votes } from "./votes.tsx";

const RECENT_ACTIONS = 5;

interface PaneProps {
  id: string;
  agent?: string;
  listed?: ListedRequest;
  /** The listed requests of its group. */
  alike: ListedRequest[];
}

export function RequestPane({ id, agent, listed, alike }: PaneProps): ReactElement {
  // The live stream says when a listed request has changed. One that is not listed is looked at now and then.
  const version =
    listed && JSON.stringify([listed.digest, listed.state, listed.votes, listed.uncounted, listed.routes, listed.bars]);
  const isClosed = Boolean(listed?.bars.read);
  const read = useRead<OpenedRequest>(requestPath(id), {
    query: { agent },
    version,
    keepsLast: true,
    everyMs: listed ? undefined : 3000,
    enabled: !isClosed,
  });
  return (
    <article className="request" aria-label="Request">
      <Link href="/" className="back">
        ← Inbox
      </Link>
      {listed && isClosed ? (
        <OthersRequest request={listed} />
      ) : (
        <Loaded read={read}>{(request) => <Request request={request} alike={alike} />}</Loaded>
      )}
    </article>
  );
}

/** All that someone outside its routes may see. */
function OthersRequest({ request }: { request: ListedRequest }): ReactElement {
  return (
    <>
      <div className="request-body">
        <Heading request={request} />
        <pre className="code action">
          <Text>{request.summary}</Text>
        </pre>
        <p className="muted">This is a redacted summary. You cannot read more, since {request.bars.read}.</p>
        <Section title="Effects">
          <Effects effects={request.effects} />
        </Section>
        <Votes request={request} />
      </div>
      <BarredAnswers request={request} />
    </>
  );
}

function Request({ request, alike }: { request: OpenedRequest; alike: ListedRequest[] }): ReactElement {
  const { id, agent, state, impact, unmeasured, reason, editedBy, original, revised, files } = request;
  // Grants, errors and undo are told by the record.
  const recorded = useRead<AuditReply<"proposal">>(`/v1/audit/proposals/${encodeURIComponent(id)}`, {
    query: { agent },
    version: state,
    everyMs: 3000,
    enabled: state !== "pending",
  }).data;
  return (
    <>
      <div className="request-body">
        <Heading request={request} />
        <UndoneNotice recorded={recorded} />
        <Failure recorded={recorded} />
        {revised && (
          <p className="notice warn">
            <Text>{revised.why}</Text> Nothing ran, and earlier votes have lapsed.
          </p>
        )}
        {numbered(actionsIn(request.action)).map(([index, action]) => (
          <WholeAction
            key={index}
            action={action}
            risky={request.risky.filter(({ partIndex = 0 }) => partIndex === Number(index))}
          />
        ))}
        {editedBy && (
          <div className="notice warn edit">
            {editedBy} has edited this action, and earlier votes have lapsed.
            {original && (
              <>
                {" "}
                The agent had proposed:
                <pre className="original">
                  <Text>{original}</Text>
                </pre>
              </>
            )}
          </div>
        )}
        {reason && (
          <p className="claim">
            <span>The agent's own claim{editedBy && ", for what it had proposed"}</span>
            <q>
              <Text>{reason}</Text>
            </q>
          </p>
        )}
        <Cost ruling={request} />
        <GrantsGiven events={recorded?.events} />
        {impact ? (
          <Changes id={id} agent={agent} version={request.digest} impact={impact} />
        ) : request.elevates ? null : (
          <p className="muted">
            Impact not measured: the effects below were read from the action. <Text>{unmeasured ?? ""}</Text>
          </p>
        )}
        {files.length > 0 && <Files files={files} />}
        <Section title="Effects">
          <Effects effects={request.effects} />
        </Section>
        <Section title={request.verdict === "ask" ? "Why you are asked" : "The rules that decided"}>
          <Reasons reasons={request.reasons} />
        </Section>
        <Votes request={request} />
        <RecentActions request={request} />
        <Section title="Context">
          <Facts
            rows={[
              ["Folder", request.context.cwd],
              ["Branch", request.context.branch],
              ["Platform", request.context.platform],
              request.elevates
                ? ["Asked by", request.elevates.by]
                : ["Run by", request.execute ? "Holdpoint's executor" : "The agent itself"],
              [
                "Record",
                <Link key="record" href={proposalLink(agent, id)}>
                  {id}
                </Link>,
              ],
            ]}
          />
        </Section>
      </div>
      <AnswerBar request={request} alike={alike} isUndone={recorded?.undone === "whole"} />
    </>
  );
}

function Heading({ request }: { request: ListedRequest & Partial<RequestDetail> }): ReactElement {
  const { agent, agentRevoked, session, onBehalfOf, context, state, deadline, fallback } = request;
  return (
    <header>
      <h2>
        <Text>{consequenceOf(request, false)}</Text>
      </h2>
      <p className="meta">
        <Gravity request={request} />
        <Places request={request} />
        {state === "pending" && <Outlook request={request} />}
        <Link href={`/agents/${agent}`}>{agent}</Link>
        {agentRevoked && <Badge tone="bad">agent revoked</Badge>}
        {session && <Link href={sessionLink(agent, session)}>session {session}</Link>}
        {onBehalfOf && (
          <span>
            for <Text>{onBehalfOf}</Text>
          </span>
        )}
        {context?.environment && (
          <span>
            in <Text>{context.environment}</Text>
          </span>
        )}
        {state === "pending" && (
          <span>
            {fallback === "allow" ? "allowed" : "expires"} in <Countdown deadline={deadline} exact />
          </span>
        )}
      </p>
    </header>
  );
}

/** Never shortened, folded or scrolled sideways: all that would run is on the page. */
function WholeAction({ action, risky }: Pick<RequestDetail, "action" | "risky">): ReactElement {
  const partOf = ({ part, target, partIndex }: Effect): string =>
    part ?? (partIndex === undefined ? target : describeAction(action));
  const extras = Object.entries(action).filter(([field]) =>
    ["headers", "body", "content", "database", "stdin"].includes(field),
  );
  return (
    <>
      <pre className="code action">
        {numbered(markParts(describeAction(action), risky.map(partOf))).map(([index, { text, marked }]) => {
          const Run = marked ? "mark" : "span";
          return (
            <Run key={index}>
              <Text>{text}</Text>
            </Run>
          );
        })}
      </pre>
      {extras.map(([field, value]) => (
        <Section key={field} title={`Its ${field}`}>
          <pre className="code">
            <Text>{typeof value === "string" ? value : JSON.stringify(value, null, 2)}</Text>
          </pre>
        </Section>
      ))}
    </>
  );
}

function RecentActions({ request: { agent, id, createdAt } }: { request: RequestDetail }): ReactElement {
  const read = useRead<AuditReply<"activity">>("/v1/audit/activity", {
    query: { agent, until: createdAt, limit: RECENT_ACTIONS },
  });
  return (
    <Section title="What the agent did before">
      <Loaded read={read}>
        {({ proposals }) => {
          const earlier = proposals.filter(({ proposal_id }) => proposal_id !== id);
          return earlier.length > 0 ? (
            <ProposalRows rows={earlier} brief />
          ) : (
            <p className="muted">This is its first action.</p>
          );
        }}
      </Loaded>
    </Section>
  );
}
