import { useSyncExternalStore } from "react";
import type { LiveUpdate, RequestSummary } from "#protocol";
import { jsonLines } from "#protocol/json-lines";
import { api, chunksOf, send } from "./http.ts";
import { queryClient } from "./queries.ts";

/** The gateway sends a line every five seconds. */
const SILENCE_MS = 12_000;
const RETRY_MS = 1000;

export interface Live {
  connection: "connecting" | "live" | "lost";
  /** In the order in which they appeared. An answered one keeps its place, so that no row moves under the pointer. */
  requests: RequestSummary[];
}

let live: Live = { connection: "connecting", requests: [] };
const listeners = new Set<() => void>();

function update(change: Partial<Live>): void {
  live = { ...live, ...change };
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useLive<Part>(select: (live: Live) => Part): Part {
  return useSyncExternalStore(subscribe, () => select(live));
}

export const keyOf = ({ agent, id }: { agent: string; id: string }): string => `${agent}/${id}`;
export const requestPath = (id: string): string => `/v1/requests/${encodeURIComponent(id)}`;

function merge(changed: RequestSummary[]): void {
  const known = new Map(live.requests.map((request) => [keyOf(request), request]));
  for (const request of changed) {
    if (request.state === "pending" || known.has(keyOf(request))) known.set(keyOf(request), request);
  }
  update({ requests: [...known.values()] });
}

export function clearAnswered(): void {
  update({ requests: live.requests.filter(({ state }) => state === "pending") });
}

async function readInbox(): Promise<void> {
  const pending = await api<RequestSummary[]>("/v1/requests");
  const open = new Set(pending.map(keyOf));
  const endedMeanwhile = live.requests.filter((request) => request.state === "pending" && !open.has(keyOf(request)));
  const ended = await Promise.all(
    endedMeanwhile.map(({ id, agent }) => api<RequestSummary>(requestPath(id), { query: { agent } }).catch(() => [])),
  );
  merge([...pending, ...ended.flat()]);
}

async function listen(seesRequests: boolean): Promise<void> {
  const abort = new AbortController();
  let watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
  try {
    for await (const { requests } of jsonLines<LiveUpdate>(
      chunksOf(await send("/console/live", { signal: abort.signal })),
    )) {
      clearTimeout(watchdog);
      // The inbox is read once the stream stands, so that no change falls between the two.
      if (live.connection !== "live") {
        if (seesRequests) await readInbox();
        if (live.connection === "lost") void queryClient.invalidateQueries();
        update({ connection: "live" });
      } else if (requests.length > 0) merge(requests);
      watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
    }
  } finally {
    clearTimeout(watchdog);
    abort.abort();
  }
}

/** Keeps the inbox up to date for as long as the page is open. */
export async function followLive(seesRequests: boolean): Promise<never> {
  document.addEventListener("visibilitychange", () => document.hidden && clearAnswered());
  addEventListener("offline", () => update({ connection: "lost" }));
  for (;;) {
    await listen(seesRequests).catch(() => {});
    update({ connection: "lost" });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
