import type { z } from "zod";
import { chatKeys } from "./chat.ts";
import { choiceField, listField, namedField, sectionField, textField } from "./fields.ts";
import { levelField, restrictionKeys } from "./restrictions.ts";

const platformSection = sectionField({
  access: choiceField(["full", "read_only"]).optional().describe("Default: full for cli and slack, else read_only."),
  instead: textField.optional().describe("Where a refused write should go, such as: the #ops channel in Slack."),
  approval_allowed_users: listField(textField).optional().describe("The only users who may answer requests there."),
  ...chatKeys,
  level: levelField,
  ...restrictionKeys,
});
export type PlatformSettings = z.output<typeof platformSection>;

export const platformsSection = namedField(platformSection);
