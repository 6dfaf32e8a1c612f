import { z } from "zod";
import { agentsSection, environmentField, groupsSection } from "./agents.ts";
import { anomalyKeys } from "./anomalies.ts";
import { approvalKeys } from "./approvals.ts";
import { classifierKeys } from "./classifier.ts";
import { executionKeys } from "./execution.ts";
import { namedField, numberField, sectionField } from "./fields.ts";
import { issuersSection } from "./issuers.ts";
import { memoryKeys } from "./limits.ts";
import { matrixSection } from "./matrix.ts";
import { platformsSection } from "./platforms.ts";
import { protectSection, workspaceSection } from "./protect.ts";
import { restrictionKeys, restrictionsSection } from "./restrictions.ts";
import { rulesSection } from "./rules.ts";
import { safetySection } from "./safety.ts";
import { windowsSection } from "./windows.ts";

const UNKNOWN_VERSION = "this Holdpoint reads version 1: upgrade it, or write version: 1";

export const settingsSchema = sectionField({
  version: numberField(z.int(UNKNOWN_VERSION).min(1, UNKNOWN_VERSION).max(1, UNKNOWN_VERSION)).optional(),
  environment: environmentField,
  safety: safetySection.optional().describe("How readily Holdpoint asks, and how long it waits."),
  policies: matrixSection.optional().describe("A verdict for each domain and verb."),
  rules: rulesSection.optional().describe("Verdicts for what they match. The strictest wins, in any order."),
  windows: windowsSection.optional().describe("Named times, for rules to match."),
  protect: protectSection.optional().describe("Settings of the built-in rules."),
  workspace: workspaceSection.optional(),
  ...restrictionKeys,
  ...memoryKeys,
  agents: agentsSection.optional().describe("Settings for single agents."),
  groups: groupsSection.optional().describe("Settings for sets of agents."),
  issuers: issuersSection.optional().describe("OIDC issuers whose tokens agents may exchange for credentials."),
  platforms: platformsSection.optional().describe("Settings for the places that requests come from."),
  trust_domains: namedField(restrictionsSection).optional().describe("Restrictions that a proposal takes on by name."),
  ...classifierKeys,
  ...executionKeys,
  ...approvalKeys,
  ...anomalyKeys,
});

/** What a policy file says, validated and in one spelling. It is plain JSON, and holds no defaults. */
export type Settings = z.output<typeof settingsSchema>;
