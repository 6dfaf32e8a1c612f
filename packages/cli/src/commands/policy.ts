import type { Command } from "commander";
import { addStopCommands } from "./policy/stops.ts";
import { addLearningCommands } from "./policy-learning.ts";

const DEFAULT_FILE = "holdpoint.yaml";

export function addPolicyCommands(program: Command): void {
  addStopCommands(program);

  program
    .command("init")
    .description("write a starter policy, its test cases and a JSON Schema for editors")
    .argument("[file]", "where to write the policy", DEFAULT_FILE)
    .option("--starter <name>", "solo, team, on-call or defaults (default: ask on a terminal, and else defaults)")
    .action(async (file: string, options: { starter?: string }, command: Command) => {
      await (await import("./policy/init.ts")).init(file, options.starter, command);
    });

  const policy = program.command("policy").description("check a policy before it is deployed");

  policy
    .command("validate")
    .description("check a policy file, and give the line and column of each problem")
    .argument("[file]", "the policy file", DEFAULT_FILE)
    .action(async (file: string, _options: unknown, command: Command) => {
      await (await import("./policy/files.ts")).validatePolicy(file, command);
    });

  policy
    .command("test")
    .description("run the cases in NAME.cases.yaml or NAME.cases.jsonl against the policy NAME.yaml beside them")
    .argument("[paths...]", "policy files, case files or folders (default: this folder)")
    .option("--policy <file>", "the policy to run the cases against (default: the one beside them)")
    .action(async (paths: string[], options: { policy?: string }, command: Command) => {
      await (await import("./policy/test-runner.ts")).testPolicies(paths, options.policy, command);
    });

  addLearningCommands(policy);
}
