import { nameSchema } from "#protocol";
import { listField, textField } from "./fields.ts";

/** The keys under `platforms.slack`, `platforms.telegram` and `platforms.whatsapp` that set up chat. */
export const chatKeys = {
  agent: textField
    .pipe(nameSchema)
    .optional()
    .describe("The agent in whose name, and in whose workspace, requests from this chat platform are proposed."),
  allowed_users: listField(textField)
    .optional()
    .describe("The ids of the users who may send requests and questions there. Default: nobody."),
  notify: listField(textField).optional().describe("The ids of the channels or chats that get requests and alerts."),
};
