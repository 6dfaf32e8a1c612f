import { choiceField } from "./fields.ts";

/** The policy's top-level keys that govern the executor. */
export const executionKeys = {
  sandbox: choiceField(["bubblewrap", "none"]).optional().describe("What contains an action that the executor runs."),
};
