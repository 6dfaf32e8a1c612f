import type { Command } from "commander";
import { addAgentCommands } from "./commands/agents.ts";
import { addApprovalCommands } from "./commands/approvals.ts";
import { addAuditCommands } from "./commands/audit.ts";
import { addBackupCommands } from "./commands/backup.ts";
import { addChangeCommands } from "./commands/changes.ts";
import { addCheckCommand } from "./commands/check.ts";
import { addDeploymentCommands } from "./commands/deployment.ts";
import { addElevationCommands } from "./commands/elevations.ts";
import { addIntegrationCommands } from "./commands/integrations.ts";
import { addLoginCommand } from "./commands/login.ts";
import { addPolicyCommands } from "./commands/policy.ts";
import { addReviewCommand } from "./commands/review.ts";
import { addRunCommands } from "./commands/run.ts";
import { addServerCommands } from "./commands/servers.ts";

const GROUPS: [string, ((program: Command) => void)[]][] = [
  ["Act:", [addCheckCommand, addRunCommands, addIntegrationCommands, addChangeCommands]],
  ["Answer:", [addApprovalCommands, addReviewCommand, addElevationCommands, addLoginCommand]],
  [
    "Operate:",
    [
      addServerCommands,
      addBackupCommands,
      addDeploymentCommands,
      addAgentCommands,
      addPolicyCommands,
      addAuditCommands,
    ],
  ],
];

export function addAllCommands(program: Command): void {
  for (const [heading, adders] of GROUPS) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
}
