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
const isRead = ({ kind }: Effect): boolean => kind.endsWith(".read") && kind !== "secret.read";

/** Modes are saved, but not owners or attributes. */
function changesKeptFiles({ kind, scope, traits = [], program = "chmod" }: Effect): boolean {
  if (scope !== "workspace" || traits.includes("elsewhere")) return false;
  return kind === "filesystem.permissions" ? program === "chmod" : FILE_CHANGE.test(kind) || traits.includes("sqlite");
}

const isLocalCode = ({ kind, traits }: Effect): boolean => CODE.test(kind) && !traits?.includes("elsewhere");

/** What a rehearsal or a preview found, if one was made. */
interface Measurement {
  counts?: Impact;
  /** Its code sent writes through the gate. */
  hasSent?: boolean;
}

/** How much of an action could be taken back, where that is known. */
export function undoOutlook(
  policy: Policy,
  question: Question,
  ruling: Ruling,
  { counts, hasSent }: Measurement = {},
): UndoOutlook | undefined {
  if (counts?.system) {
    if (counts.undoable) return "whole";
    return counts.summary.endsWith(UNDO_CAVEATS.partly) ? "partly" : "never";
  }
  const { execute, approval_required } = question.proposal;
  const effects = asRun(question.effects, ruling).filter((effect) => !isRead(effect));
  if (effects.length === 0 && !counts) return "reads";
  // Only files can come back, so an action that also changes a remote system is best thought of as final.
  if (effects.some(changesElsewhere) || counts?.undoable === false) return "never";
  if (!isInForce(situate(policy, question), "keep")) return "never";
  // A hook asks for a person where it cannot save or confine, and says which only in words.
  if (!execute && approval_required) return undefined;
  // What a rehearsal has run is never run again, so its files are all that its code changes.
  const isRehearsed = question.measured !== undefined;
  // The executor's temporary folder is its own, and a hook does not save what a build makes again.
  const comesBack = (effect: Effect): boolean =>
    execute
      ? effect.scope === "temp" || changesKeptFiles(effect) || (isRehearsed && !hasSent && isLocalCode(effect))
      : changesKeptFiles(effect) && !effect.traits?.includes("build-output");
  if (effects.every(comesBack)) return isRehearsed ? "whole" : "saved";
  return effects.some((effect) => changesKeptFiles(effect) || isLocalCode(effect)) ? "partly" : "never";
}
