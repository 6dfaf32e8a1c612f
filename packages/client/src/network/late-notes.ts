// What a gate has to say once its command has gone into the background. The agent is told after its next call.
import { type Session, sessionKey } from "../local/session.ts";
import { dropNote, readNote, writeNote } from "../notes.ts";

const MOST_KEPT = 5;

const keyOf = (of: Session): string => sessionKey(of, "late notes");
const notesOf = (of: Session): string[] => readNote<{ notes: string[] }>(of.state, keyOf(of))?.notes ?? [];

export function leaveLateNote(of: Session, note: string): void {
  writeNote(of.state, keyOf(of), { notes: [...notesOf(of), note].slice(-MOST_KEPT) });
}

export function takeLateNotes(of: Session): string[] {
  const notes = notesOf(of);
  if (notes.length > 0) dropNote(of.state, keyOf(of));
  return notes;
}
