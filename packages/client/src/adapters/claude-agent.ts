import type { Holdpoint } from "../client.ts";
import { actionsOf } from "../hook/actions.ts";
import { thisCaller } from "../hook/caller.ts";
import { denial } from "../hook/gate.ts";
import { claudeCode } from "../hook/hosts/claude-code.ts";
import { GRACE_SECONDS } from "../hook/options.ts";
import { InProcessHook } from "./in-process-hook.ts";
import { type AdapterOptions, DEFAULT_WAIT_SECONDS } from "./tool-call.ts";

type Callback = (input: object, toolUseId?: string, options?: { signal?: AbortSignal }) => Promise<object>;
type Matchers = { hooks: Callback[]; timeout: number; onFailure?: "block" }[];

/** The `hooks` option of the Claude Agent SDK. Unlike `canUseTool`, it sees every call. */
export function claudeAgentHooks(
  client: Holdpoint,
  { wait = DEFAULT_WAIT_SECONDS }: Pick<AdapterOptions, "wait"> = {},
): Record<"PreToolUse" | "PreSkillShellCommand" | "PostToolUse" | "PostToolUseFailure", Matchers> {
  const hook = new InProcessHook(client, wait);
  const caller = thisCaller();
  const answer: Callback = async (input, _id, options) => {
    const message = { ...input };
    const event = claudeCode.read(message, caller);
    if (event.phase === "after") await hook.after(event.call, event.outcome);
    if (event.phase !== "before") return {};
    const { call } = event;
    const folders = await claudeCode.folders(call, message, caller);
    const actions = await actionsOf(claudeCode, call, message);
    return claudeCode.render(await hook.before(call, actions, folders, options?.signal), message) ?? {};
  };
  const before: Callback = (...args) =>
    answer(...args).catch((error: unknown) => ({ ...claudeCode.render(denial(error), { ...args[0] }) }));
  const timeout = Math.ceil(wait) + GRACE_SECONDS.host;
  return {
    PreToolUse: [{ hooks: [before], timeout, onFailure: "block" }],
    PreSkillShellCommand: [{ hooks: [before], timeout, onFailure: "block" }],
    PostToolUse: [{ hooks: [answer], timeout }],
    PostToolUseFailure: [{ hooks: [answer], timeout }],
  };
}
