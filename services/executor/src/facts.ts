import { gatherFacts } from "#facts";
import type { Action, Context, Facts } from "#protocol";
import { Secrets, scrubbed } from "#sandbox";
import type { Dependencies } from "./dependencies.ts";

/** The facts of an action as its sandbox would show them: with its own variables and /tmp, and not the executor's. */
export function lookAt(
  { env, policy, sandbox, stateDir }: Dependencies,
  { agent, action, context }: { agent: string; action: Action; context: Context },
  keep?: (path: string, content: Buffer) => void,
): Promise<Facts> {
  const { execution: { pass_env = [], secrets = {} } = {}, sandbox: containment } = policy.current.settings;
  const { workspace } = context;
  return gatherFacts(action, context, policy.classifierSettings(agent, stateDir), {
    env: { ...scrubbed(env, pass_env), ...new Secrets(secrets, env, agent).forAnyHost() },
    standIns: workspace && containment !== "none" ? { "/tmp": sandbox.privateTmp(agent, workspace) } : undefined,
    keep,
  });
}
