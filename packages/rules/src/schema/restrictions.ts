import type { z } from "zod";
import { LEVELS, MODES, PROFILES } from "#protocol";
import { choiceField, listField, sectionField, switchField } from "./fields.ts";
import { commandField, hostField, kindField, namePatternField } from "./patterns.ts";

export const levelField = choiceField(LEVELS)
  .optional()
  .describe("strict asks about every change, moderate about dangerous ones, and permissive only records.");

const permissionsSection = sectionField({
  filesystemRead: switchField.optional(),
  filesystemWrite: switchField.optional(),
  shellExecution: switchField.optional(),
  gitWrite: switchField.optional(),
  networkAccess: switchField.optional(),
});

/** What the whole policy, a group, an agent, a platform and a trust domain can each restrict. */
export const restrictionKeys = {
  mode: choiceField(MODES).optional().describe("A set of permissions. Default: development."),
  permissions: permissionsSection.optional().describe("Single permissions, which override the mode beside them."),
  profile: choiceField(PROFILES).optional().describe("The highest privilege tier allowed. Default: operator_full."),
  allowed_tools: listField(namePatternField).optional().describe("Action kinds, tool names or server/name pairs."),
  blocked_tools: listField(namePatternField).optional().describe("Action kinds, tool names or server/name pairs."),
  allowed_commands: listField(commandField).optional().describe("The only programs, or whole commands, that may run."),
  blocked_commands: listField(commandField).optional().describe("Programs, or whole commands, that may not run."),
  allowed_hosts: listField(hostField).optional().describe("The only hosts that may be contacted."),
  blocked_hosts: listField(hostField).optional().describe("Hosts that may not be contacted."),
  executor_only: listField(kindField).optional().describe("Kinds of effect that only the executor may run."),
};

export const restrictionsSection = sectionField({ level: levelField, ...restrictionKeys });
export type Restrictions = z.output<typeof restrictionsSection>;
