import {
  asRun,
  changesElsewhere,
  type Effect,
  type Impact,
  type Ruling,
  UNDO_CAVEATS,
  type UndoOutlook,
} from "#protocol";
import { isInForce } from "./deciding/layers.ts";
import type { Policy } from "./deciding/model.ts";
import { situate } from "./deciding/situation.ts";
import type { Question } from "./question.ts";

const FILE_CHANGE = /^(?:filesystem\.|git\.(?:write|discard))/;
const CODE = /^shell\.(?:run|opaque|install)$/;

/** A secret that has been read cannot be unread. */
const isHarmless = ({ kind, scope, risk }: Effect): boolean =>
  (kind.endsWith(".read") && kind !== "secret.read") || (scope === "temp" && risk !== "dangerous");

const changesKeptFiles = ({ kind, scope, traits }: Effect): boolean =>
  scope === "workspace" &&
  !traits?.includes("elsewhere") &&
  (FILE_CHANGE.test(kind) || Boolean(traits?.includes("sqlite")));

const isLocalCode = ({ kind, traits }: Effect): boolean => CODE.test(kind) && !traits?.includes("elsewhere");

/** How much of an action could be taken back. `measured` is what a rehearsal or a preview found, if one was made. */
export function undoOutlook(
  policy: Policy,
  question: Question,
  ruling: Ruling,
  measured?: Impact,
): UndoOutlook | undefined {
  if (measured?.system) {
    if (measured.undoable) return "whole";
    return measured.summary.endsWith(UNDO_CAVEATS.partly) ? "partly" : "never";
  }
  const changes = asRun(question.effects, ruling).filter((effect) => !isHarmless(effect));
  // Only files can come back, so an action that also changes a remote system is best thought of as final.
  if (changes.some(changesElsewhere) || measured?.undoable === false) return "never";
  if (changes.length === 0 && !measured) return "reads";
  if (!isInForce(situate(policy, question), "keep")) return "never";
  // A hook asks for a person where it cannot save or confine, and says which only in words.
  if (!question.proposal.execute && question.proposal.approval_required) return undefined;
  // What a rehearsal has run is never run again, so its files are all that its code changes.
  const isRehearsed = question.measured !== undefined;
  if (changes.every((effect) => changesKeptFiles(effect) || (isRehearsed && isLocalCode(effect))))
    return isRehearsed ? "whole" : "saved";
  return changes.some((effect) => changesKeptFiles(effect) || isLocalCode(effect)) ? "partly" : "never";
}
