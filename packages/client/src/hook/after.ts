import { homedir } from "node:os";
import { findWorkspace } from "#facts";
import { messageOf, visible } from "#protocol";
import { workspaceRefusal } from "#rules";
import type { Aftermath } from "#sandbox/keep";
import type { Holdpoint, Outcome } from "../client.ts";
import { asReported, damageNotice } from "../keep/reporting.ts";
import type { Judge } from "../local/judge.ts";
import { hiderFor } from "../mask/output.ts";
import { takeLateNotes } from "../network/late-notes.ts";
import type { Afterword, Call, Fields } from "./host.ts";
import { HOSTS } from "./hosts.ts";
import { takeCall } from "./memory.ts";
import type { HookOptions } from "./options.ts";

export interface Ended {
  options: HookOptions;
  call: Call;
  outcome: Outcome;
  message: Fields;
  folders(): Promise<string[]>;
  connect(): Promise<{ client: Holdpoint; judge?: Judge }>;
}

function protectedBy(judge: Judge | undefined, workspace: string): (path: string) => boolean {
  return (path) => {
    const proposal = { action: { kind: "file", op: "write", path, content: "" }, context: { workspace } } as const;
    return judge?.rule(proposal).ruling.reasons.some(({ rule }) => rule === "protected_files") ?? false;
  };
}

/** Hides secrets in a tool's response, measures what it changed, and reports. A step that fails does not stop the others. */
export async function afterCall({
  options,
  call,
  outcome,
  message,
  folders,
  connect,
}: Ended): Promise<Afterword & { failures: string[] }> {
  const { state } = options;
  const failures: string[] = [];
  const attempt = async <Value>(what: string, step: () => Promise<Value>): Promise<Value | undefined> => {
    try {
      return await step();
    } catch (error) {
      failures.push(visible(`Holdpoint could not ${what}. ${messageOf(error)}`));
      return undefined;
    }
  };
  const hide = await attempt("look for secrets in the output", async () => {
    const roots = [await findWorkspace(call.project), ...(await folders().catch(() => []))];
    return hiderFor(
      roots.filter((root) => !workspaceRefusal(root, homedir())),
      state,
    );
  });
  const masked = HOSTS[options.host].takesMaskedOutput ? hide?.(message.tool_response) : undefined;
  const { ids = [], opened } = (await attempt("record the outcome", async () => takeCall(state, call.key))) ?? {};
  const connection = await attempt("record the outcome", connect);
  const aftermath: Aftermath | undefined = await attempt(
    "measure what changed",
    async () =>
      opened &&
      (await import("../keep/kept-call.ts")).closeCall(
        state,
        opened,
        protectedBy(connection?.judge, opened.call.workspace),
      ),
  );
  await attempt("record the outcome", async () => {
    const measured = aftermath && hide && (await asReported(aftermath, hide, !connection?.judge));
    const report = { ...(hide?.(outcome) ?? { exitCode: outcome.exitCode }), measured };
    await Promise.all(ids.map((id) => connection?.client.report(id, report)));
  });
  const late = await attempt("read the gate's notes", async () =>
    takeLateNotes({ state, agent: options.host, session: call.session }),
  );
  const damage = opened && aftermath && damageNotice(aftermath, opened.call.id);
  const notice = [damage, ...(late ?? []).map(visible)].filter(Boolean).join("\n") || undefined;
  return { masked: masked === message.tool_response ? undefined : masked, notice, failures };
}
