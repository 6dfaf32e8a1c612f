import { PROTECTED_OPERATIONS } from "../vocabulary.ts";
import { approvalTermKeys } from "./approvals.ts";
import { choiceField, listField, sectionField } from "./fields.ts";
import { levelField } from "./restrictions.ts";

export const safetySection = sectionField({
  level: levelField,
  protected_operations: listField(choiceField(PROTECTED_OPERATIONS)).optional().describe("Operations that ask."),
  ...approvalTermKeys,
});
