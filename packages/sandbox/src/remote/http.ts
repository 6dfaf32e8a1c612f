import { type ActionOf, HoldpointError } from "#protocol";
import type { Variables } from "../contain/environment.ts";
import type { Ran, Run } from "../job.ts";
import { withNotes } from "../output.ts";
import { bounded } from "./bounded.ts";

type Request = ActionOf<"http">;

export interface HttpRun extends Run {
  /** The bound secrets for one URL, as headers. */
  credentials(url: URL): Variables;
  /** Why a redirect may not be followed, if it may not. */
  objectTo(next: Request): Promise<string | undefined>;
}

const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const HARMLESS_HEADERS = /^(accept|accept-language|content-type|user-agent)$/i;

/** The body goes to stdout and each status line to stderr. Any status but 2xx is a failure. */
export async function runHttp(action: Request, run: HttpRun): Promise<Ran> {
  const notes: string[] = [];
  const ran = await bounded(run, async (print, signal) => {
    for (let request = action, hops = 0; ; hops++) {
      const url = webUrl(request.url);
      const headers = new Headers(request.headers);
      for (const [name, value] of Object.entries(run.credentials(url))) headers.set(name, value);
      const method = request.method.toUpperCase();
      const response = await fetch(url, { method, headers, body: request.body, redirect: "manual", signal });
      print("stderr", `HTTP ${response.status} ${response.statusText}\n`);
      const next = redirected(request, response);
      if (!next) {
        for await (const chunk of response.body ?? []) print("stdout", Buffer.from(chunk));
        signal.throwIfAborted();
        return response.ok ? 0 : 1;
      }
      await response.body?.cancel();
      print("stderr", `Location: ${next.url}\n`);
      const objection = hops < MOST_REDIRECTS ? await run.objectTo(next) : `There were ${MOST_REDIRECTS} already.`;
      if (objection) {
        notes.push(`The redirect was not followed. ${objection}`);
        return 1;
      }
      request = next;
    }
  });
  return { ...ran, result: withNotes(ran.result, notes) };
}

function webUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new HoldpointError("invalid_request", "The executor requests only whole URLs that start with http or https.");
}

/** The request that a browser would make next. Another origin gets none of the agent's own credentials. */
function redirected(request: Request, { status, headers }: Response): Request | undefined {
  const location = headers.get("location");
  if (!REDIRECTS.includes(status) || !location) return undefined;
  const url = new URL(location, request.url);
  if (!/^https?:$/.test(url.protocol)) return undefined;
  const method = request.method.toUpperCase();
  const becomesGet = status === 303 ? method !== "HEAD" : status <= 302 && method === "POST";
  const sameOrigin = url.origin === new URL(request.url).origin;
  const kept = Object.entries(request.headers ?? {}).filter(([name]) => sameOrigin || HARMLESS_HEADERS.test(name));
  return {
    kind: "http",
    url: url.href,
    headers: Object.fromEntries(kept),
    ...(becomesGet ? { method: "GET" } : { method, body: request.body }),
  };
}
