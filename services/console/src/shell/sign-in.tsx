import { type ReactElement, useEffect } from "react";
import type { SignInWays } from "#protocol";
import { messageOf } from "#protocol/errors";
import { api, hasSession, keepSessionKey, startAfresh } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { Problem } from "../ui/parts.tsx";

const RETURN_ITEM = "holdpoint.return";
/** Time enough to fetch a link, and short enough that tomorrow's does not lead to today's request. */
const RETURN_MS = 30 * 60_000;

/** A link is often opened in a new tab, so the page that was asked for is kept for all of them. */
function rememberPage(): void {
  const path = location.pathname + location.search;
  if (path !== "/") localStorage.setItem(RETURN_ITEM, JSON.stringify({ path, until: Date.now() + RETURN_MS }));
}

function rememberedPage(): string | undefined {
  const { path, until = 0 } = JSON.parse(localStorage.getItem(RETURN_ITEM) ?? "{}");
  return until > Date.now() ? path : undefined;
}

// Fixed words, so that a crafted link cannot put text of its own on the page.
const FAILURES = new Map([
  ["forbidden", "You are in no group that has a role in Holdpoint. Ask an operator."],
  ["unavailable", "The identity provider cannot be reached. Try again shortly."],
  ["busy", "There were too many failed attempts. Wait a minute."],
]);

/** Signs in with the code in the address, if there is one. Returns what went wrong. */
export async function redeemCode(): Promise<string | undefined> {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [code, failed] = [fragment.get("code"), fragment.get("failed")];
  if (!code && !failed) return undefined;
  history.replaceState(null, "", `${location.origin}${rememberedPage() ?? location.pathname + location.search}`);
  if (failed) return FAILURES.get(failed) ?? "Signing in failed. Try again; the gateway's log has the cause.";
  try {
    const hadSession = hasSession();
    keepSessionKey((await api<{ key: string }>("/console/session", { body: { code } })).key);
    localStorage.removeItem(RETURN_ITEM);
    if (hadSession) startAfresh();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function SignIn({ problem }: { problem?: string }): ReactElement {
  const { data } = useRead<SignInWays>("/console/sign-in");
  useEffect(rememberPage, []);
  return (
    <main className="sign-in">
      <h1 className="brand">Holdpoint</h1>
      <Problem error={problem ? { message: problem } : undefined} />
      {data?.oidc && (
        <a className="button primary" href="/oidc/start" onClick={rememberPage}>
          Sign in with your organisation
        </a>
      )}
      <p>{data?.oidc ? "Or run" : "To sign in, run"} this where Holdpoint runs, and open the link that it prints:</p>
      <pre className="code">{data && `${data.program} login`}</pre>
    </main>
  );
}
