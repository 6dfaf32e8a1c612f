import { SESSION_KEY_HEADER } from "#protocol/console";
import { HoldpointError, isErrorReply } from "#protocol/errors";

const KEY_ITEM = "holdpoint.key";

export type Query = Record<string, string | number | undefined>;

interface Options {
  method?: string;
  query?: Query;
  body?: unknown;
  signal?: AbortSignal;
}

export function hasSession(): boolean {
  return localStorage.getItem(KEY_ITEM) !== null;
}

export function keepSessionKey(key: string): void {
  localStorage.setItem(KEY_ITEM, key);
}

/** Reloads, so that nothing of the session stays on the screen or in memory. */
export function startAfresh(): void {
  sessionStorage.clear();
  location.reload();
}

export function forgetSession(): void {
  localStorage.removeItem(KEY_ITEM);
  startAfresh();
}

// Tabs share one session, so each follows when another signs in or out.
addEventListener("storage", ({ key }) => key === KEY_ITEM && startAfresh());

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Throws the gateway's own error where it refuses. */
export async function send(path: string, { method, query, body, signal }: Options = {}): Promise<Response> {
  const key = localStorage.getItem(KEY_ITEM) ?? "";
  const response = await fetch(withQuery(path, query), {
    method: method ?? (body === undefined ? "GET" : "POST"),
    headers: { [SESSION_KEY_HEADER]: key },
    body: body === undefined ? undefined : JSON.stringify(body),
    signal,
  }).catch(() => undefined);
  if (response?.ok) return response;
  const reply: unknown = await response?.json().catch(() => undefined);
  if (!isErrorReply(reply)) throw new HoldpointError("unavailable", "Holdpoint cannot be reached. Try again shortly.");
  // A POST to the session is a sign-in: a spent link must not end the session that the browser already has.
  const isSignIn = path === "/console/session" && body;
  if (response?.status === 401 && key === localStorage.getItem(KEY_ITEM) && !isSignIn) forgetSession();
  throw new HoldpointError(reply.error.code, reply.error.message);
}

export async function api<Reply>(path: string, options?: Options): Promise<Reply> {
  return (await send(path, options)).json();
}

/** Not every browser can iterate a response's body by itself. */
export async function* chunksOf({ body }: Response): AsyncGenerator<Uint8Array> {
  const reader = body?.getReader();
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) yield read.value;
}
