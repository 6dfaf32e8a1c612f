import type { ReactElement } from "react";
import { Link } from "wouter";
import type { ListedAgent } from "#protocol";
import { describeStopTarget } from "#protocol/stop-target";
import { useRead } from "../api/queries.ts";
import { StopNotice, useStops } from "../shell/stops.tsx";
import { ConnectAnAgent } from "../ui/connect-an-agent.tsx";
import { Badge, Loaded, Page, Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";

export function Standing({ agent: { revoked, expiresAt, stops } }: { agent: ListedAgent }): ReactElement {
  const whole = stops.filter(({ session }) => session === undefined);
  const [ones, extent] = whole.length > 0 ? [whole, ""] : [stops, "partly "];
  if (!revoked && expiresAt && Date.parse(expiresAt) <= Date.now()) return <Badge>expired</Badge>;
  if (revoked || ones.length === 0) return <Badge>{revoked ? "revoked" : "active"}</Badge>;
  const isStopped = ones.some(({ kind }) => kind === "stop");
  return <Badge tone={isStopped ? "bad" : "warn"}>{extent + (isStopped ? "stopped" : "paused")}</Badge>;
}

export function AgentsPage(): ReactElement {
  const read = useRead<ListedAgent[]>("/console/agents", { everyMs: 3000 });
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
                    <Standing agent={agent} />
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
