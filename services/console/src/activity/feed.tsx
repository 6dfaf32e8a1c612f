import { type ReactElement, useState } from "react";
import type { AuditReply } from "#protocol";
import { EFFECT_KINDS, RISKS } from "#protocol/effect-kinds";
import { VERDICTS } from "#protocol/verdict";
import { useRead } from "../api/queries.ts";
import { ConnectAnAgent } from "../ui/connect-an-agent.tsx";
import { Choice, Field, Loaded, Page } from "../ui/parts.tsx";
import { Pager, SCOPE, ScopeFilters, useSearch, Views } from "./filters.tsx";
import { ProposalRows } from "./rows.tsx";

export function ActivityPage(): ReactElement {
  const search = useSearch([...SCOPE, "verdict", "risk", "effect", "target", "rule", "elevation"]);
  const { query, control, cursors, isFiltered } = search;
  const [isPointedAt, setPointedAt] = useState(false);
  const isLive = cursors.length === 0 && !isPointedAt;
  const read = useRead<AuditReply<"activity">>("/v1/audit/activity", {
    query,
    everyMs: isLive ? 2000 : undefined,
    keepsLast: true,
  });
  return (
    <Page title="Activity" aside={<span className="muted">{isLive ? "Live" : "Held while you read"}</span>}>
      <Views />
      <div className="stack tight">
        <ScopeFilters search={search} />
        <div className="filters">
          <Choice label="Verdict" options={["", ...VERDICTS]} {...control("verdict")} />
          <Choice label="Risk" options={["", ...RISKS]} {...control("risk")} />
          <Choice label="Effect" options={["", ...EFFECT_KINDS]} {...control("effect")} />
          <Field label="Target" placeholder="path, host or branch" {...control("target")} />
          <Field label="Rule" {...control("rule")} />
          {query.elevation && <Field label="Elevation" {...control("elevation")} />}
        </div>
      </div>
      <Loaded read={read}>
        {({ proposals, next }) => {
          if (proposals.length === 0 && cursors.length === 0)
            return isFiltered ? (
              <p className="muted">No action matches.</p>
            ) : (
              <ConnectAnAgent title="No agent has acted yet" />
            );
          return (
            <>
              <div onPointerEnter={() => setPointedAt(true)} onPointerLeave={() => setPointedAt(false)}>
                <ProposalRows rows={proposals} />
              </div>
              <Pager search={search} next={next} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
