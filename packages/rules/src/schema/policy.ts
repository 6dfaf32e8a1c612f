import type { z } from "zod";
import { approvalKeys } from "./approvals.ts";
import { executionKeys } from "./execution.ts";
import { sectionField, textField } from "./fields.ts";
import { matrixSection } from "./matrix.ts";
import { safetySection } from "./safety.ts";

export const settingsSchema = sectionField({
  environment: textField.optional(),
  safety: safetySection.optional(),
  policies: matrixSection.optional(),
  ...executionKeys,
  ...approvalKeys,
});

/** What a policy file says, validated and in one spelling. It is plain JSON, and holds no defaults. */
export type Settings = z.output<typeof settingsSchema>;
