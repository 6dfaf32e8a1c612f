import { useInfiniteQuery } from "@tanstack/react-query";
import type { ReactElement } from "react";
import type { AuditReply } from "#protocol";
import { api } from "../api/http.ts";
import { unlessRefused } from "../api/queries.ts";
import { useNamed } from "../ui/links.ts";
import { Page, Problem } from "../ui/parts.tsx";
import { Timeline } from "./timeline.tsx";
import { UndoButton } from "./undo.tsx";

export function SessionPage(): ReactElement {
  const { id, agent } = useNamed();
  const path = `/v1/audit/sessions/${encodeURIComponent(id)}`;
  const read = useInfiniteQuery({
    queryKey: [path, agent],
    queryFn: ({ pageParam, signal }) =>
      api<AuditReply<"session">>(path, { query: { agent, after: pageParam, limit: 200 }, signal }),
    initialPageParam: 0,
    getNextPageParam: ({ next }) => next,
    refetchInterval: unlessRefused(3000),
  });
  if (!read.data)
    return (
      <div className="page">
        {read.error ? <Problem error={read.error} /> : <p className="muted loading">Loading…</p>}
      </div>
    );
  return (
    <Page
      title={`Session ${id}${agent ? ` of ${agent}` : ""}`}
      aside={<UndoButton what="session" id={id} agent={agent} />}
    >
      <Timeline events={read.data.pages.flatMap(({ events }) => events)} />
      {read.hasNextPage && (
        <button type="button" onClick={() => read.fetchNextPage()}>
          Show later events
        </button>
      )}
    </Page>
  );
}
