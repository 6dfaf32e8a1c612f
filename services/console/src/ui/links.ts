import { useParams, useSearchParams } from "wouter";
import { withQuery } from "../api/http.ts";

export const proposalLink = (agent: string, id: string): string =>
  withQuery(`/activity/${encodeURIComponent(id)}`, { agent });
export const sessionLink = (agent: string, id: string): string =>
  withQuery(`/sessions/${encodeURIComponent(id)}`, { agent });
export const requestLink = (agent: string, id: string): string =>
  withQuery(`/requests/${encodeURIComponent(id)}`, { agent });

/** The proposal or session that the address names. */
export function useNamed(): { id: string; agent?: string } {
  const { id = "" } = useParams<{ id: string }>();
  return { id: decodeURIComponent(id), agent: useSearchParams()[0].get("agent") ?? undefined };
}
