import { type ReactElement, useState } from "react";
import type { AuditReply } from "#protocol";
import { type Query, withQuery } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { Choice, Loaded, Page, Section } from "../ui/parts.tsx";
import { plural } from "../ui/text.tsx";
import { closeDuration, useClock } from "../ui/time.tsx";
import { BarChart, Ranking, type Span } from "./chart.tsx";
import { Alerts, Chain } from "./record.tsx";

const PERIODS = {
  "last hour": { bucket: "minute", stepMs: 60_000, steps: 60 },
  "last 24 hours": { bucket: "hour", stepMs: 3_600_000, steps: 24 },
  "last 30 days": { bucket: "day", stepMs: 86_400_000, steps: 30 },
};
type Period = keyof typeof PERIODS;

const everyMs = 10_000;
const rounded = (value: number): string => value.toLocaleString("en", { maximumFractionDigits: 1 });

interface PanelProps {
  span: Span;
  query: Query;
}

export function OverviewPage(): ReactElement {
  const [period, setPeriod] = useState<Period>("last hour");
  const { bucket, stepMs, steps } = PERIODS[period];
  const lastStep = useClock(() => Math.floor(Date.now() / stepMs));
  const span = { start: (lastStep - steps + 1) * stepMs, stepMs, steps };
  const since = new Date(span.start).toISOString();
  return (
    <Page
      title="Overview"
      aside={<Choice label="Period" value={period} options={Object.keys(PERIODS) as Period[]} onChange={setPeriod} />}
    >
      <div className="panels">
        <Verdicts span={span} query={{ since, bucket }} />
        <Waits span={span} query={{ since, bucket }} />
        <Busiest since={since} />
        <Chain />
      </div>
      <Alerts since={since} />
    </Page>
  );
}

function Verdicts({ span, query }: PanelProps): ReactElement {
  const read = useRead<AuditReply<"verdicts">>("/v1/audit/verdicts", { query, everyMs });
  return (
    <>
      <Section title="Verdicts">
        <Loaded read={read}>
          {({ total, series }) => (
            <>
              <p className="figure">
                <strong>{rounded(total.actions)}</strong> {total.actions === 1 ? "action" : "actions"},{" "}
                {rounded(total.block)} blocked
              </p>
              <BarChart
                label="Actions over time, by their last verdict"
                span={span}
                points={series}
                format={rounded}
                layers={[
                  { name: "allow", tone: "good", value: ({ allow }) => allow },
                  { name: "ask", tone: "warn", value: ({ ask }) => ask },
                  { name: "block", tone: "bad", value: ({ block }) => block },
                ]}
              />
            </>
          )}
        </Loaded>
      </Section>
      <Section title="Interruptions">
        <Loaded read={read}>
          {({ total, series }) => (
            <>
              <p className="figure">
                <strong>{total.per100 === null ? "–" : rounded(total.per100)}</strong> per 100 actions,{" "}
                {plural(total.interruptions, "request")}
              </p>
              <BarChart
                label="Interruptions per 100 actions over time"
                span={span}
                points={series}
                format={rounded}
                layers={[{ name: "per 100", tone: "warn", value: ({ per100 }) => per100 }]}
              />
            </>
          )}
        </Loaded>
      </Section>
    </>
  );
}

function Waits({ span, query }: PanelProps): ReactElement {
  const read = useRead<AuditReply<"waits">>("/v1/audit/waits", { query, everyMs });
  return (
    <Section title="Approval waits">
      <Loaded read={read}>
        {({ total, series }) => (
          <>
            <p className="figure">
              <strong>{total.median === null ? "–" : closeDuration(total.median)}</strong> median of{" "}
              {plural(total.requests, "closed request")}
              {total.p90 !== null && `, ${closeDuration(total.p90)} at p90`}
            </p>
            <BarChart
              label="Median approval wait over time"
              span={span}
              points={series}
              format={closeDuration}
              layers={[{ name: "median", tone: "plain", value: ({ median }) => median }]}
            />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function Busiest({ since }: { since: string }): ReactElement {
  const read = useRead<AuditReply<"busiest">>("/v1/audit/busiest", { query: { since, limit: 8 }, everyMs });
  return (
    <>
      <Section title="Busiest rules" aside={<span className="muted">asked or blocked</span>}>
        <Loaded read={read}>
          {({ rules }) => (
            <Ranking
              rows={rules
                .filter(({ ask, block }) => ask + block > 0)
                .map(({ rule, ask, block }) => ({
                  name: rule,
                  href: withQuery("/activity", { rule, since }),
                  ask,
                  block,
                }))}
            />
          )}
        </Loaded>
      </Section>
      <Section title="Busiest agents" aside={<span className="muted">actions</span>}>
        <Loaded read={read}>
          {({ agents }) => (
            <Ranking
              rows={agents.map((row) => ({
                ...row,
                name: row.agent,
                href: withQuery("/activity", { agent: row.agent, since }),
              }))}
            />
          )}
        </Loaded>
      </Section>
    </>
  );
}
