import { approvalTermKeys } from "./approvals.ts";
import { choiceField, sectionField } from "./fields.ts";

export const safetySection = sectionField({
  level: choiceField(["permissive", "moderate", "strict"]).optional(),
  ...approvalTermKeys,
});
