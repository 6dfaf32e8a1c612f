import { commandSpecSchema } from "#effects";
import { listField, textField } from "./fields.ts";

/** The policy's top-level keys that tell the classifier about the operator's world. */
export const classifierKeys = {
  production_markers: listField(textField).optional().describe("More words that mark a context or host as production."),
  trusted_servers: listField(textField).optional().describe("MCP servers whose annotations may lower a tool's risk."),
  commands: listField(commandSpecSchema).optional().describe("What your own programs do. See docs/classification.md."),
};
