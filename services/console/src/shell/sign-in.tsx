import type { ReactElement } from "react";
import { messageOf } from "#protocol/errors";
import { api, keepSessionKey } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { Problem } from "../ui/parts.tsx";

const RETURN_ITEM = "holdpoint.return";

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
  history.replaceState(null, "", sessionStorage.getItem(RETURN_ITEM) ?? location.pathname + location.search);
  sessionStorage.removeItem(RETURN_ITEM);
  if (failed) return FAILURES.get(failed) ?? "Signing in failed. Try again; the gateway's log has the cause.";
  try {
    keepSessionKey((await api<{ key: string }>("/console/session", { body: { code } })).key);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function SignIn({ problem }: { problem?: string }): ReactElement {
  const { data } = useRead<{ oidc: boolean }>("/console/sign-in");
  return (
    <main className="sign-in">
      <h1 className="brand">Holdpoint</h1>
      <Problem error={problem ? { message: problem } : undefined} />
      {data?.oidc && (
        <a
          className="button primary"
          href="/oidc/start"
          onClick={() => sessionStorage.setItem(RETURN_ITEM, location.href)}
        >
          Sign in with your organisation
        </a>
      )}
      <p>{data?.oidc ? "Or run" : "To sign in, run"} this where Holdpoint runs, and open the link that it prints:</p>
      <pre className="code">holdpoint login</pre>
    </main>
  );
}
