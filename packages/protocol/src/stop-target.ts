import type { StopTarget } from "./controls.ts";

export function describeStopTarget({ agent, session, group }: StopTarget): string {
  if (group !== undefined) return `the group ${group}`;
  if (agent === undefined) return "all agents";
  if (session === undefined) return `the agent ${agent}`;
  return `${session === "" ? "the unnamed session" : `the session ${session}`} of ${agent}`;
}
