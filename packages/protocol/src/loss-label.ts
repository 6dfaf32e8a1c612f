import type { ChangedItem } from "./preview.ts";

/** What is said of an item that is `unrestorable`. */
export const lossLabel = (type: ChangedItem["type"]): string =>
  /^(?:file|folder|link|special)$/.test(type) ? "not in git" : "cannot be restored";
