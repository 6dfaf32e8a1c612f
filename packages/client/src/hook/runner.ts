import type { Caller } from "./caller.ts";
import { hostPid } from "./folders.ts";
import type { Call } from "./host.ts";
import { HOSTS } from "./hosts.ts";
import type { Runner } from "./layers.ts";
import type { HookOptions } from "./options.ts";

/** What a host offers the layers for one call. */
export function runnerOf(options: HookOptions, call: Call, caller: Caller): Runner {
  const { takesMaskedOutput, wrapping, leavesReads, checksPaths } = HOSTS[options.host];
  // A project's own shell prefix replaces Holdpoint's.
  const hasPrefix = /holdpoint-shell-prefix$/.test(process.env.CLAUDE_CODE_SHELL_PREFIX ?? "");
  const wraps = options.wrap && (wrapping === "rewriting" || hasPrefix);
  return {
    ...options,
    name: options.host,
    wrapping: wraps ? wrapping : undefined,
    leavesReads,
    checksPaths,
    // Claude Code lets no hook change the output of a command that fails.
    isMasked: takesMaskedOutput && (wraps || !call.shell || wrapping !== "prefix"),
    pid: () => hostPid(caller),
  };
}
