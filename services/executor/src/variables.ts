import { Secrets, scrubbed } from "#sandbox";
import type { Dependencies } from "./dependencies.ts";

/** What an agent's commands find in their environment, which decides where they act. The executor's own does not. */
export function variablesFor({ env, policy }: Dependencies, agent: string): NodeJS.ProcessEnv {
  const { pass_env = [], secrets = {} } = policy.current.settings.execution ?? {};
  return { ...scrubbed(env, pass_env), ...new Secrets(secrets, env, agent).forAnyHost() };
}
