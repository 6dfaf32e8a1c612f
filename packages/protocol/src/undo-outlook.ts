/** How much of an action could be taken back once it has run, in an approver's words. */
export const UNDO_OUTLOOKS = {
  whole: "can be undone",
  /** Not measured, so it may be more than the undo holds. */
  saved: "can be undone if not too large",
  partly: "cannot be fully undone",
  never: "cannot be undone",
  reads: "only reads",
} as const;
export type UndoOutlook = keyof typeof UNDO_OUTLOOKS;
