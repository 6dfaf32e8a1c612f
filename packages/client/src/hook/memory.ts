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

const cursorKey = (callKey: string, event: string): string => `Cursor's hook ${event} ${callKey}`;

/** `decider` says under whose policy the hook in Cursor's own settings answers this event. */
export function rememberCursorHook(state: string, callKey: string, event: string, decider: string): void {
  writeNote(state, cursorKey(callKey, event), { decider });
}

/** It is given out once. */
export function takeCursorHook(state: string, callKey: string, event: string): string | undefined {
  const note = readNote<{ decider: string }>(state, cursorKey(callKey, event));
  if (note) dropNote(state, cursorKey(callKey, event));
  return note?.decider;
}
