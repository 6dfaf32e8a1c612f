// What a hook needs to keep a workspace, without the executor's libraries.
export { type Change, readablePath, toBytePath } from "../changes/change.ts";
export { outsideGitFolder, worktreesOf } from "../git.ts";
export { DEFAULT_UNDO_LIMITS, formatBytes, type UndoLimits } from "../limits.ts";
export { resolved, statIfThere } from "../paths.ts";
export { type Aftermath, measureLanded, type Protections } from "./aftermath.ts";
export type { KeptCall } from "./attribution.ts";
export { isBelowAny } from "./checkpoint.ts";
export { Keeper, type KeptSet, tooLarge } from "./keeper.ts";
export { netChanges, onlyAt, type Rewind } from "./rewind.ts";
export { copyOut, undoSets } from "./undo.ts";
