import type { ReactElement } from "react";
import { Link, useParams } from "wouter";
import type { AgentEnvelope, Capabilities, LimitUse, ListedAgent } from "#protocol";
import { LOCAL_AGENT } from "#protocol/local-agents";
import { describeStopTarget } from "#protocol/stop-target";
import { api } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { PastElevations } from "../shell/elevations.tsx";
import { StopButton, StopNotice } from "../shell/stops.tsx";
import { Confirm } from "../ui/dialog.tsx";
import { sessionLink } from "../ui/links.ts";
import { Facts, Loaded, numbered, Page, Problem, Section } from "../ui/parts.tsx";
import { sentence } from "../ui/text.tsx";
import { Grants } from "./grants.tsx";
import { Standing } from "./list.tsx";

export function AgentPage(): ReactElement {
  const { name } = useParams<{ name: string }>();
  const read = useRead<ListedAgent[]>("/console/agents", { everyMs: 3000 });
  return (
    <Loaded read={read}>
      {(agents) => {
        const agent = agents.find((listed) => listed.name === name);
        return agent ? (
          <Agent agent={agent} />
        ) : (
          <div className="page">
            <Problem error={{ message: `There is no agent ${name}. The Agents page lists those that are enrolled.` }} />
          </div>
        );
      }}
    </Loaded>
  );
}

function Agent({ agent }: { agent: ListedAgent }): ReactElement {
  const { name } = agent;
  const read = useRead<Capabilities>("/capabilities", { query: { agent: name }, everyMs: 3000 });
  const isOperator = useHasRole("operator");
  const seesGrants = useHasRole("approver", "operator");
  return (
    <Page
      title={
        <>
          {name} <Standing agent={agent} />
        </>
      }
      aside={!agent.revoked && isOperator && <Controls name={name} />}
    >
      {agent.stops.map((stop) => (
        <StopNotice key={`${stop.kind} ${describeStopTarget(stop)}`} stop={stop} />
      ))}
      <div className="columns">
        <Section title="Envelope" aside={<Link href={`/activity?agent=${name}`}>Activity</Link>}>
          <Loaded read={read}>{({ envelope }) => envelope && <Envelope envelope={envelope} agent={agent} />}</Loaded>
        </Section>
        <div className="stack">
          {read.data && <Limits agent={name} failures={read.data.envelope?.limits.maxRepeatedFailures} />}
          {seesGrants && <Grants agent={name} />}
        </div>
      </div>
      <PastElevations agent={name} />
    </Page>
  );
}

function Controls({ name }: { name: string }): ReactElement {
  return (
    <div className="buttons">
      <Confirm
        label="Pause"
        title={`Pause ${name}?`}
        verb="Pause now"
        act={() => api("/v1/stops", { body: { agent: name, kind: "pause" } })}
      >
        <p>Its new proposals are blocked until an operator resumes it. What is pending or running goes on.</p>
      </Confirm>
      <StopButton agent={name} />
      <Confirm
        label="Revoke"
        className="outline-danger"
        title={`Revoke ${name}?`}
        verb="Revoke now"
        tone="danger"
        act={() => api(`/v1/agents/${name}`, { method: "DELETE" })}
      >
        <p>
          Its token and NATS credentials stop working for good. To let it back in, add it again and give it the new
          ones.
        </p>
        {name === LOCAL_AGENT && (
          <p>The local commands and hooks act as this agent, so they stop working until it is added again.</p>
        )}
      </Confirm>
    </div>
  );
}

function nameLists({ allowed, blocked }: AgentEnvelope["tools"]): string {
  const parts = allowed.map((names) => `only ${names.join(", ") || "none"}`);
  return [...parts, ...(blocked.length > 0 ? [`never ${blocked.join(", ")}`] : [])].join("; ") || "any";
}

function Envelope({ envelope, agent }: { envelope: AgentEnvelope; agent: ListedAgent }): ReactElement {
  const permissions = (held: boolean): string =>
    Object.entries(envelope.permissions)
      .flatMap(([permission, value]) => (value === held ? [permission] : []))
      .join(", ");
  return (
    <Facts
      rows={[
        ["Workspace", agent.workspace],
        ["Boundary", envelope.workspaceBoundary ? "held to its workspace" : "none"],
        ["Acts for", agent.actsFor],
        ["Expires", agent.expiresAt && new Date(agent.expiresAt).toLocaleString()],
        ["Groups", envelope.groups.join(", ")],
        ["Level", `${envelope.level}${envelope.readOnly ? ", read-only" : ""}`],
        ["Profile", envelope.profile],
        ["May", `${permissions(true)}${envelope.buildOutputOnly ? " (writes only build output)" : ""}`],
        ["May not", permissions(false)],
        ["Platforms", envelope.platforms.join(", ")],
        ["Environments", envelope.environments.join(", ")],
        ["Commands", nameLists(envelope.commands)],
        ["Hosts", nameLists(envelope.hosts)],
        ["Tools", nameLists(envelope.tools)],
        ["Executor only", envelope.executorOnly.join(", ")],
      ]}
    />
  );
}

function Limits({ agent, failures }: { agent: string; failures?: number }): ReactElement {
  const read = useRead<LimitUse[]>("/v1/limits", { query: { agent }, everyMs: 5000 });
  const figure = (value: number): string => value.toLocaleString("en", { maximumFractionDigits: 2 });
  return (
    <Section title="Limits used">
      <Loaded read={read}>
        {(limits) => (
          <ul className="rows">
            {Boolean(failures) && (
              <li>A session is paused once an action has failed in the same way {failures} times in a row.</li>
            )}
            {limits.length === 0 && !failures && <li className="muted">The policy sets no limit for this agent.</li>}
            {numbered(limits).map(([index, { title, session, perSession, used, max }]) => (
              <li key={index}>
                <meter aria-label={title} value={used} max={max} high={max * 0.8} />
                <span>
                  {figure(used)} of {figure(max)}
                  <small>
                    {sentence(title)} {session && <Link href={sessionLink(agent, session)}>{session}</Link>}
                    {perSession && session === undefined && "(no session has begun)"}
                  </small>
                </span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}
