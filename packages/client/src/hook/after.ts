import { homedir } from "node:os";
import { findWorkspace } from "#facts";
import { messageOf, visible } from "#protocol";
import { workspaceRefusal } from "#rules";
import type { Aftermath } from "#sandbox/keep";
import type { Holdpoint, Outcome } from "../client.ts";
import { asReported, damageNotice } from "../keep/reporting.ts";
import type { Judge } from "../local/judge.ts";
import { noteCannotConfine, type Session } from "../local/session.ts";
import { addWorktrees } from "../local/worktrees.ts";
import { hiderFor } from "../mask/output.ts";
import { takeLateNotes } from "../network/late-notes.ts";
import { NOT_CONFINED } from "../shell/plans.ts";
import type { Afterword, Call } from "./host.ts";
import type { CallNote } from "./memory.ts";

export interface Ended {
  of: Session;
  call: Call;
  outcome: Outcome;
  /** What the model will be shown, where that can be changed. */
  response?: unknown;
  note(): CallNote;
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
  of,
  call,
  outcome,
  response,
  note,
  folders,
  connect,
}: Ended): Promise<Afterword & { failures: string[] }> {
  const { state } = of;
  const failures: string[] = [];
  const attempt = async <Value>(what: string, step: () => Promise<Value>): Promise<Value | undefined> => {
    try {
      return await step();
    } catch (error) {
      failures.push(visible(`Holdpoint could not ${what}. ${messageOf(error)}`));
      return undefined;
    }
  };
  const {
    ids = [],
    opened,
    worktrees = [],
    read = [],
  } = (await attempt("record the outcome", async () => note())) ?? {};
  const hide = await attempt("look for secrets in the output", async () => {
    const roots = [await findWorkspace(call.project), ...(await folders().catch(() => [])), ...read];
    return hiderFor(
      roots.filter((root) => !workspaceRefusal(root, homedir())),
      state,
    );
  });
  const masked = hide?.(response);
  await attempt("record the outcome", async () => {
    addWorktrees(state, await findWorkspace(call.project), worktrees);
    if (`${outcome.output}${outcome.error}`.includes(NOT_CONFINED)) noteCannotConfine(of);
  });
  const connection = await attempt("record the outcome", connect);
  const aftermath: Aftermath | undefined = await attempt(
    "measure what changed",
    async () =>
      opened &&
      (await import("../keep/kept-call.ts")).closeCall(
        state,
        call.shell?.inBackground ? { ...opened, call: { ...opened.call, runsOn: true } } : opened,
        protectedBy(connection?.judge, opened.call.workspace),
      ),
  );
  await attempt("record the outcome", async () => {
    const measured = aftermath && hide && (await asReported(aftermath, hide, !connection?.judge));
    const report = { ...(hide?.(outcome) ?? { exitCode: outcome.exitCode }), measured };
    await Promise.all(ids.map((id) => connection?.client.report(id, report)));
  });
  const late = await attempt("read the gate's notes", async () => takeLateNotes(of));
  const damage = opened && aftermath && damageNotice(aftermath, opened.call.id);
  const notice = [damage, ...(late ?? []).map(visible)].filter(Boolean).join("\n") || undefined;
  return { masked: masked === response ? undefined : masked, notice, failures };
}
