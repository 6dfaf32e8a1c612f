// What one run of the hook leaves for a later one.
import type { Opened } from "../keep/kept-call.ts";
import { dropNote, readNote, writeNote } from "../notes.ts";

/** A call that may run. */
export interface CallNote {
  /** Its proposals. */
  ids: string[];
  opened?: Opened;
  /** Linked worktrees that join the workspace once it has run. */
  worktrees?: string[];
  /** More folders whose secrets are hidden in its response. */
  read?: string[];
}

export function rememberCall(state: string, key: string, note: CallNote): void {
  writeNote(state, key, note);
}

/** It is given out once. */
export function takeCall(state: string, key: string): CallNote {
  const note = readNote<CallNote>(state, key);
  dropNote(state, key);
  return note ?? { ids: [] };
}

export function addedFolders(state: string, session: string | undefined): string[] {
  return (session && readNote<{ folders: string[] }>(state, session)?.folders) || [];
}

export function rememberFolder(state: string, session: string, folder: string): void {
  writeNote(state, session, { folders: [...new Set([...addedFolders(state, session), folder])] });
}

const answeringKey = (hook: string, event: string): string => `The hook of ${hook} answers ${event}`;

/** `decider` says under whose policy the hook in one host's settings answers this event. */
export function rememberAnswering(state: string, hook: string, event: string, decider: string): void {
  writeNote(state, answeringKey(hook, event), { decider });
}

/** It is given out once. */
export function takeAnswering(state: string, hook: string, event: string): string | undefined {
  const note = readNote<{ decider: string }>(state, answeringKey(hook, event));
  if (note) dropNote(state, answeringKey(hook, event));
  return note?.decider;
}
