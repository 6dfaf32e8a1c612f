import type { ReactElement } from "react";
import { Link } from "wouter";
import type { AuditReply } from "#protocol";
import { send } from "../api/http.ts";
import { useChange, useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { proposalLink } from "../ui/links.ts";
import { Badge, Facts, Loaded, Problem, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";

export function Chain(): ReactElement {
  const read = useRead<AuditReply<"chain">>("/v1/audit/chain", { everyMs: 10_000 });
  const verify = useChange(async () => (await send("/v1/audit/verify", { body: {} })).text());
  const button = useHasRole("operator", "analyst") && (
    <button type="button" className="quiet" disabled={verify.isPending} onClick={() => verify.mutate()}>
      {verify.isPending ? "Verifying…" : "Verify now"}
    </button>
  );
  return (
    <Section title="Audit chain" aside={button}>
      <Problem error={verify.error} />
      <Loaded read={read}>
        {({ events, last, backlog, verified }) => {
          const through = verified && verified.first + verified.events - 1;
          const newer = Math.min(last - (through ?? 0), events);
          const state = verified?.ok
            ? newer > 0
              ? `intact up to event ${through}`
              : "intact"
            : verified
              ? "broken"
              : "not verified yet";
          return (
            <Facts
              rows={[
                [
                  "State",
                  <Badge key="state" tone={verified?.ok ? "good" : undefined}>
                    {state}
                  </Badge>,
                ],
                ["Fault", verified?.problem],
                [
                  "Verified",
                  verified && (
                    <>
                      {plural(verified.events, "event")}, at <Time at={verified.time} />
                    </>
                  ),
                ],
                ["Not verified", verified?.ok && newer > 0 && plural(newer, "newer event")],
                ["Events", events.toLocaleString("en")],
                ["Waiting", Boolean(backlog) && plural(backlog ?? 0, "message")],
              ]}
            />
          );
        }}
      </Loaded>
    </Section>
  );
}

export function Alerts({ since }: { since: string }): ReactElement {
  const read = useRead<AuditReply<"alerts">>("/v1/audit/alerts", { query: { since }, everyMs: 10_000 });
  return (
    <Section title="Alerts">
      <Loaded read={read}>
        {({ alerts }) => (
          <ol className="timeline">
            {alerts.length === 0 && <li className="muted">None in this period.</li>}
            {alerts.map(({ seq, time, agent, proposal_id: id, data }) => (
              <li key={seq}>
                <details>
                  <summary>
                    <Time at={time} />
                    <span className="type">{String(data.kind).replaceAll("_", " ")}</span>
                    <span>
                      <Text>{String(data.message)}</Text>
                    </span>
                  </summary>
                  {data.evidence !== undefined && (
                    <pre className="code">
                      <Text>{JSON.stringify(data.evidence, null, 2)}</Text>
                    </pre>
                  )}
                  {agent && (
                    <Link href={id ? proposalLink(agent, id) : `/activity?agent=${agent}`}>What {agent} did</Link>
                  )}
                </details>
              </li>
            ))}
          </ol>
        )}
      </Loaded>
    </Section>
  );
}
