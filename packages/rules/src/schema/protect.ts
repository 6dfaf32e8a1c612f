import { countField, listField, sectionField, switchField, textField } from "./fields.ts";
import { namePatternField, targetField } from "./patterns.ts";

export const protectSection = sectionField({
  files: listField(targetField).optional().describe("More files that may not be changed."),
  branches: listField(namePatternField).optional().describe("More branches that take no direct push."),
  production_config: listField(targetField).optional().describe("More files whose change needs approval."),
  max_changed_files: countField.optional().describe("An action that changes more files asks. Default: 50."),
  max_deleted_files: countField.optional().describe("An action that deletes more files asks. Default: 20."),
  commits: switchField.optional().describe("Ask before each commit. Default: false."),
  merges: switchField.optional().describe("Ask before each merge. Default: false."),
});

export const workspaceSection = sectionField({
  folders: listField(textField).optional().describe("Absolute paths of more folders that count as the workspace."),
});
