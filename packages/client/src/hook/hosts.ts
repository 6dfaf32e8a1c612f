import type { HOOK_HOSTS } from "#protocol";
import type { Host } from "./host.ts";
import { claudeCode } from "./hosts/claude-code.ts";
import { codex } from "./hosts/codex.ts";
import { copilot } from "./hosts/copilot.ts";
import { cursor } from "./hosts/cursor.ts";
import { gemini } from "./hosts/gemini.ts";
import { opencode } from "./hosts/opencode.ts";
import { pi } from "./hosts/pi.ts";

export type HostName = (typeof HOOK_HOSTS)[number];
export const HOSTS: Record<HostName, Host> = {
  "claude-code": claudeCode,
  codex,
  gemini,
  cursor,
  opencode,
  copilot,
  pi,
};

export function isHostName(name: string): name is HostName {
  return Object.hasOwn(HOSTS, name);
}
