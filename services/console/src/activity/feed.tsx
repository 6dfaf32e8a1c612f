import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { useSearchParams } from "wouter";
import type { AuditReply, ListedAgent } from "#protocol";
import { EFFECT_KINDS, RISKS } from "#protocol/effect-kinds";
import { VERDICTS } from "#protocol/verdict";
import { api } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { Choice, ConnectAnAgent, Field, Loaded, Page } from "../ui/parts.tsx";
import { ProposalRows } from "./rows.tsx";

const FILTERS = ["agent", "verdict", "risk", "effect", "target", "rule"];

/** Filters live in the address, so that a view can be shared. */
export function ActivityPage(): ReactElement {
  const [search, setSearch] = useSearchParams();
  const [cursors, setCursors] = useState<number[]>([]);
  const [isPointedAt, setPointedAt] = useState(false);
  const agents = useRead<ListedAgent[]>("/console/agents").data ?? [];
  const filters = Object.fromEntries([...search].filter(([name, value]) => FILTERS.includes(name) && value));
  const query = { ...filters, before: cursors.at(-1) };
  const isLive = cursors.length === 0 && !isPointedAt;
  const read = useQuery({
    queryKey: ["feed", query],
    queryFn: ({ signal }) => api<AuditReply<"activity">>("/v1/audit/activity", { query, signal }),
    refetchInterval: isLive && 2000,
    placeholderData: keepPreviousData,
  });

  const filter = (name: string): { value: string; onChange: (value: string) => void } => ({
    value: filters[name] ?? "",
    onChange: (value) => {
      setCursors([]);
      setSearch(Object.entries({ ...filters, [name]: value }).filter(([, given]) => given) as [string, string][], {
        replace: true,
      });
    },
  });

  return (
    <Page title="Activity" aside={<span className="muted">{isLive ? "Live" : "Held while you read"}</span>}>
      <div className="filters">
        <Choice label="Agent" options={["", ...agents.map(({ name }) => name)]} {...filter("agent")} />
        <Choice label="Verdict" options={["", ...VERDICTS]} {...filter("verdict")} />
        <Choice label="Risk" options={["", ...RISKS]} {...filter("risk")} />
        <Choice label="Effect" options={["", ...EFFECT_KINDS]} {...filter("effect")} />
        <Field label="Target" placeholder="path, host or branch" {...filter("target")} />
        <Field label="Rule" {...filter("rule")} />
      </div>
      <Loaded read={read}>
        {({ proposals, next }) => {
          if (proposals.length === 0 && cursors.length === 0) {
            return search.size > 0 ? (
              <p className="muted">No action matches.</p>
            ) : (
              <ConnectAnAgent title="No agent has acted yet" />
            );
          }
          return (
            <>
              <div onPointerEnter={() => setPointedAt(true)} onPointerLeave={() => setPointedAt(false)}>
                <ProposalRows rows={proposals} />
              </div>
              <div className="buttons">
                <button type="button" disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
                  Newer
                </button>
                <button
                  type="button"
                  disabled={!next || read.isPlaceholderData}
                  onClick={() => next && setCursors([...cursors, next])}
                >
                  Older
                </button>
              </div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
