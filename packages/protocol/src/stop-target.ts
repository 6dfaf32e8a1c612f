import type { ResumeRequest } from "./controls.ts";

export function describeStopTarget({ agent, session, group, workspace }: ResumeRequest): string {
  if (group !== undefined) return `the group ${group}`;
  if (agent === undefined) return "all agents";
  const where = workspace === undefined ? "" : ` in ${workspace}`;
  if (session === undefined) return `the agent ${agent}${where}`;
  return `${session === "" ? "the unnamed session" : `the session ${session}`} of ${agent}${where}`;
}

function shellWord(text: string): string {
  return /^[\w./:@=+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The command that lifts this stop or pause, and no other. */
export function resumeCommand({ agent, session, group, workspace, kind }: ResumeRequest): string {
  const flags = Object.entries({ agent, session, group, workspace, kind }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, shellWord(value)],
  );
  return ["holdpoint resume", ...flags].join(" ");
}
