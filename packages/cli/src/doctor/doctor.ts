import type { Command } from "commander";
import { checkAgentHooks } from "../commands/integrations/doctor.ts";
import type { Check } from "./check.ts";
import { checkDisk, checkRunning } from "./installation.ts";
import { checkCipher, checkNats, checkSandbox, checkTools } from "./machine.ts";
import { reportChecks } from "./report.ts";

const CHECKS: Record<string, Check> = {
  sandbox: checkSandbox,
  tools: checkTools,
  nats: checkNats,
  encryption: checkCipher,
  disk: checkDisk,
  holdpoint: checkRunning,
  hooks: checkAgentHooks,
};

export function doctor(command: Command): Promise<void> {
  return reportChecks(CHECKS, command);
}
