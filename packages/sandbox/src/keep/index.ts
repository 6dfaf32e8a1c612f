// What a hook needs to keep a workspace, without the executor's libraries.
export { type Change, readablePath, toBytePath } from "../changes/change.ts";
export { ownWorkIn } from "../changes/own-work.ts";
export { outsideGitFolder, worktreesOf } from "../git.ts";
export { DEFAULT_UNDO_LIMITS, type UndoLimits } from "../limits.ts";
export { resolved, statIfThere } from "../paths.ts";
export { type Aftermath, measureLanded } from "./aftermath.ts";
export type { KeptCall } from "./attribution.ts";
export { isBelowAny } from "./checkpoint.ts";
export { Keeper, type KeptSet, type Look, tooLarge } from "./keeper.ts";
export { netChanges, onlyAt } from "./rewind.ts";
export { copyOut, undoSets } from "./undo.ts";
