import { posix } from "node:path";
import { type Context, HoldpointError, type Proposal, withFields } from "#protocol";
import { workspaceRefusal } from "#rules";

export interface Defaults {
  /** For agents that were registered without a workspace. */
  workspace?: string;
  home: string;
}

/** The context in which a proposal is judged: the agent's own account of it, held within what the operator set. */
export function resolveContext(proposal: Proposal, registered: string | undefined, defaults: Defaults): Context {
  const claimed = proposal.context ?? {};
  if (proposal.execute) return executorContext(proposal, registered ?? defaults.workspace, defaults.home);
  const narrows = claimed.workspace && (!registered || isWithin(claimed.workspace, registered));
  const workspace = narrows ? claimed.workspace : (registered ?? defaults.workspace);
  const folders = claimed.folders?.filter((folder) =>
    registered ? isWithin(folder, registered) : !workspaceRefusal(folder, claimed.home),
  );
  return withFields(claimed, { workspace, folders, cwd: claimed.cwd ?? claimed.workspace ?? workspace });
}

function executorContext({ action, context = {} }: Proposal, workspace: string | undefined, home: string): Context {
  if (action.kind === "intent") {
    throw new HoldpointError("invalid_request", "An intent is never executed. Send it without `execute`.");
  }
  if (!workspace) {
    const next = "Start with `holdpoint up --workspace DIR`, or add the agent with --workspace.";
    throw new HoldpointError("invalid_request", `This agent has no workspace for the executor to run in. ${next}`);
  }
  const { platform, environment } = context;
  return { workspace, cwd: executorCwd(context, workspace), home, platform, environment };
}

/** The agent may see the workspace at another path, so its place within its own view carries over. */
function executorCwd({ cwd, workspace: claimed }: Context, workspace: string): string {
  const view = [workspace, claimed].find((root) => root && cwd && isWithin(cwd, root));
  return cwd && view ? posix.join(workspace, posix.relative(view, cwd)) : workspace;
}

function isWithin(path: string, folder: string): boolean {
  return posix.relative(folder, path).split("/")[0] !== "..";
}
