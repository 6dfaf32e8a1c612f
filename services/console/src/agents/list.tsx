import type { ReactElement } from "react";
import { Link } from "wouter";
import type { ListedAgent, Stop } from "#protocol";
import { describeStopTarget } from "#protocol/stop-target";
import { useRead } from "../api/queries.ts";
import { StopNotice, useStops } from "../shell/stops.tsx";
import { Badge, ConnectAnAgent, Loaded, Page, Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";

function standingOf({ name, revoked }: ListedAgent, stops: Stop[]): string {
  if (revoked) return "revoked";
  const own = stops.filter(({ agent = name, session, group }) => agent === name && session === undefined && !group);
  if (own.length === 0) return "active";
  return own.some(({ kind }) => kind === "stop") ? "stopped" : "paused";
}

export function AgentsPage(): ReactElement {
  const read = useRead<ListedAgent[]>("/console/agents", { everyMs: 10_000 });
  const stops = useStops().data ?? [];
  return (
    <Page title="Agents">
      <Loaded read={read}>
        {(agents) => (
          <>
            <ul className="feed">
              {agents.map((agent) => (
                <li key={agent.name}>
                  <Link href={`/agents/${agent.name}`}>
                    <strong className="agent">{agent.name}</strong>
                    <code className="muted">
                      <Text>{agent.workspace ?? "no workspace"}</Text>
                    </code>
                    <Badge>{standingOf(agent, stops)}</Badge>
                  </Link>
                </li>
              ))}
            </ul>
            {agents.length <= 1 && <ConnectAnAgent title="Only the command line is registered" />}
          </>
        )}
      </Loaded>
      {stops.length > 0 && (
        <Section title="Stops and pauses">
          {stops.map((stop) => (
            <StopNotice key={`${stop.kind} ${describeStopTarget(stop)}`} stop={stop} />
          ))}
        </Section>
      )}
    </Page>
  );
}
