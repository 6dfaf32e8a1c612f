import type { ListedRequest, LiveUpdate } from "#protocol";
import { RISKS } from "#protocol/effect-kinds";
import { jsonLines } from "#protocol/json-lines";
import { follow, openAnswers } from "./answers.ts";
import { api, chunksOf, send } from "./http.ts";
import { queryClient } from "./queries.ts";
import { keyOf, requestPath } from "./requests.ts";
import { createStore } from "./store.ts";

/** The gateway sends a line every five seconds. */
const SILENCE_MS = 12_000;
const RETRY_MS = 1000;

export interface Live {
  connection: "connecting" | "live" | "lost";
  /**
   * The gravest first, and then those that came later, at the end. An answered one keeps its place, so that no row
   * moves under the pointer.
   */
  requests: ListedRequest[];
}

const live = createStore<Live>({ connection: "connecting", requests: [] });
const update = (change: Partial<Live>): void => live.set({ ...live.get(), ...change });
export const useLive = live.use;

export const gravityOf = ({ production, risk }: ListedRequest): number =>
  Number(production) * RISKS.length + RISKS.indexOf(risk);
const gravestFirst = (requests: ListedRequest[]): ListedRequest[] =>
  requests.toSorted((first, second) => gravityOf(second) - gravityOf(first));

function merge(changed: ListedRequest[]): void {
  const known = new Map(live.get().requests.map((request) => [keyOf(request), request]));
  for (const request of changed) {
    if (request.state === "pending" || known.has(keyOf(request))) known.set(keyOf(request), request);
  }
  update({ requests: [...known.values()] });
  follow(changed);
}

/** The request that is open stays, so that the keys go on from its place. */
export function clearAnswered(): void {
  const isKept = ({ state, link }: ListedRequest): boolean =>
    state === "pending" || link === location.pathname + location.search;
  update({ requests: gravestFirst(live.get().requests.filter(isKept)) });
}

async function readInbox(): Promise<void> {
  const pending = await api<ListedRequest[]>("/v1/requests");
  const open = new Set(pending.map(keyOf));
  const followed = [...live.get().requests.filter(({ state }) => state === "pending"), ...openAnswers()];
  const ended = await Promise.all(
    followed
      .filter((request) => !open.has(keyOf(request)))
      .map(({ id, agent }) => api<ListedRequest>(requestPath(id), { query: { agent } }).catch(() => [])),
  );
  merge([...gravestFirst(pending), ...ended.flat()]);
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
      if (live.get().connection !== "live") {
        if (seesRequests) await readInbox();
        if (live.get().connection === "lost") void queryClient.invalidateQueries();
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
