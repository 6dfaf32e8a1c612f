// Whose work a change is. Nothing tells which process wrote a file, so this goes by when it changed and what each call named.
import { isWithin } from "#protocol";
import type { BytePath, Change } from "../changes/change.ts";

/** A tool call, or an undo, that may change files in place. */
export interface KeptCall {
  id: string;
  /** Its id in the record, where that is another. */
  proposalId?: string;
  agent: string;
  session?: string;
  workspace: string;
  summary: string;
  openedAt: number;
  /** The process that runs it, which it does not outlive. */
  host: number;
  /** All that it can change, where that is known. */
  paths?: BytePath[];
  /** It writes once and at once, as a host's own file tools do. */
  isInstant?: boolean;
  /** It may leave a process behind. */
  runsOn?: boolean;
  /** While this file is there, the call has not started. */
  waitsWhile?: string;
  /** Once this file is there, its command has ended. */
  doneWhen?: string;
  doneAt?: number;
  /** What it changes elsewhere, which no undo takes back. */
  elsewhere?: string;
  /** The calls that it takes back whole. */
  undoes?: string[];
  /** It has ended, and is still listed only for the process that it may have left. */
  hasEnded?: boolean;
}

/** Why a change may not be the call's own. */
export type Doubt = "unread" | "background" | { alongside: string[] };

export interface Share {
  call?: KeptCall;
  doubt?: Doubt;
  changes: Change[];
}

const INSTANT_MS = 5000;

/** Deleted, or cut to less than half. */
export function isLoss({ before, after }: Pick<Change, "before" | "after">): boolean {
  if (!before || !after) return before !== undefined;
  return before.type === "file" && after.type === "file" && 2 * after.size < before.size;
}

/** A tool also makes the folders above its target, and copies such as `a.txt.bak` beside it. */
function names({ paths = [] }: KeptCall, { path, before, after }: Change): boolean {
  const isFolder = (after ?? before)?.type === "folder";
  return paths.some(
    (target) => isWithin(path, target) || (!before && path.startsWith(target)) || (isFolder && isWithin(target, path)),
  );
}

/** A call that was refused or interrupted reports no end, and must not be given what the person writes afterwards. */
function isTooLate({ isInstant, openedAt, doneAt }: KeptCall, { after }: Change): boolean {
  const latest = isInstant ? openedAt + INSTANT_MS : (doneAt ?? Number.POSITIVE_INFINITY);
  return after?.type === "file" && after.modifiedAt > latest;
}

/** Shares changes out among the calls that have started, oldest first, of which `ending` has just ended. */
export function attribute(changes: Change[], calls: KeptCall[], ending?: string): Share[] {
  const running = calls.filter(({ hasEnded }) => !hasEnded);
  const unread = running.filter(({ paths }) => !paths);
  const likeliest = (some: KeptCall[]): KeptCall | undefined => some.find(({ id }) => id === ending) ?? some.at(-1);
  const suspect = likeliest(unread);
  const others = unread.filter((call) => call !== suspect).map(({ id }) => id);
  const leftBehind = calls.findLast(({ hasEnded }) => hasEnded);

  function ownerOf(change: Change): Omit<Share, "changes"> {
    const naming = running.filter((call) => names(call, change) && (call.id === ending || !isTooLate(call, change)));
    if (naming.length > 0) return { call: likeliest(naming) };
    if (suspect && (suspect.id === ending || !isTooLate(suspect, change)))
      return { call: suspect, doubt: others.length > 0 ? { alongside: others } : "unread" };
    // Between calls, most edits are the person's. Only a loss is put down to a process in the background.
    return leftBehind && isLoss(change) ? { call: leftBehind, doubt: "background" } : {};
  }

  const shares = new Map<KeptCall | undefined, Share>();
  for (const change of changes) {
    const owner = ownerOf(change);
    if (!shares.get(owner.call)?.changes.push(change)) shares.set(owner.call, { ...owner, changes: [change] });
  }
  return [...shares.values()];
}
