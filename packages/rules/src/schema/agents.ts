import type { z } from "zod";
import { choiceField, listField, namedField, sectionField, textField } from "./fields.ts";
import { memoryKeys } from "./limits.ts";
import { namePatternField } from "./patterns.ts";
import { levelField, restrictionKeys } from "./restrictions.ts";

export const enforcementField = choiceField(["enforce", "observe"])
  .optional()
  .describe("observe records the verdict without applying it.");

export const environmentField = textField
  .optional()
  .describe("Where the agents work. sandbox makes remote writes routine.");

const agentKeys = {
  level: levelField,
  environment: environmentField,
  platform: textField.optional().describe("The platform that always applies, whatever a proposal says. Default: cli."),
  ...restrictionKeys,
  ...memoryKeys,
};

const agentSection = sectionField(agentKeys);
export type AgentSettings = z.output<typeof agentSection>;

export const agentsSection = namedField(agentSection);

export const groupsSection = namedField(
  sectionField({
    agents: listField(namePatternField).optional().describe("The members: names, or patterns such as ci-*."),
    enforcement: enforcementField,
    ...agentKeys,
  }),
);
