import { randomUUID } from "node:crypto";
import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Command } from "commander";
import { z } from "zod";
import { readPolicyFile } from "#client/local/policy";
import { commandLine } from "#client/run/options";
import type { ClassifierSettings } from "#effects";
import { findWorkspace, gatherFacts } from "#facts";
import {
  CONTAINED,
  claimedContext,
  type Decision,
  HoldpointError,
  isWithin,
  LOCAL_AGENT,
  MAX_NESTING,
  MAX_PROPOSAL_BYTES,
  nameSchema,
  type Proposal,
  parseMessage,
  proposalSchema,
  takeLines,
  toErrorReply,
  validate,
} from "#protocol";
import { assess, classifierSettings, defaultPolicy, type Flow, type Policy, parsePolicy, requestTerms } from "#rules";
import { colours, EXIT, print, printJson } from "../output.ts";
import { stateDir } from "../state-folder.ts";
import { explain } from "./check-explanation.ts";

const EXIT_BY_VERDICT = { allow: EXIT.ok, ask: EXIT.ask, block: EXIT.block };

export interface Options {
  policy?: string;
  workspace?: string;
  agent?: string;
  platform?: string;
  batch?: boolean;
  contained?: boolean;
}

export async function check(args: string[], options: Options, command: Command): Promise<void> {
  if (options.agent !== undefined) validate(nameSchema, options.agent, "--agent");
  const policy = options.policy ? parsePolicy(readPolicyFile(options.policy), options.policy) : defaultPolicy;
  // As a running Holdpoint would, it guards its state folder and this policy file.
  const guardedPaths = [stateDir(), ...(options.policy ? [resolve(options.policy)] : [])];
  if (options.batch) return checkBatch(policy, guardedPaths, options);
  const settings = classifierSettings(policy, options.agent ?? LOCAL_AGENT, guardedPaths);
  const decision = judge(policy, guardedPaths, await proposalHere(args, options, settings), options);

  print(command, decision, () => explain(decision, colours, decision.routes));
  process.exitCode = EXIT_BY_VERDICT[decision.verdict];
}

async function proposalHere(args: string[], options: Options, settings: ClassifierSettings): Promise<Proposal> {
  const action = { kind: "shell", command: commandLine(args) } as const;
  if (!action.command.trim()) throw new HoldpointError("invalid_request", "Give a command after --, or use --batch.");
  const named = options.workspace && resolve(options.workspace);
  const workspace = named ? await realpath(named).catch(() => named) : await findWorkspace(process.cwd());
  const cwd = isWithin(process.cwd(), workspace) ? process.cwd() : workspace;
  const context = { workspace, cwd, home: homedir(), platform: options.platform };
  return { action, context, facts: await gatherFacts(action, context, settings) };
}

function judge(
  policy: Policy,
  guardedPaths: string[],
  given: Proposal,
  options: Options,
): Decision & { routes?: Flow[] } {
  const { contained, agent = LOCAL_AGENT } = options;
  const proposal = contained ? { ...given, context: { ...given.context, layers: [...CONTAINED] } } : given;
  const { id = randomUUID(), facts = {} } = proposal;
  const subject = { agent, proposal, context: claimedContext(proposal), facts, guardedPaths };
  const { ruling, question } = assess(policy, { ...subject, now: new Date() });
  const isRouted = ruling.verdict === "ask" && policy.settings.approvals?.routes?.length;
  return { id, ...ruling, ...(isRouted && { routes: requestTerms(policy, question).flows }) };
}

async function checkBatch(policy: Policy, guardedPaths: string[], options: Options): Promise<void> {
  const lenientSchema = z.object(proposalSchema.shape);
  const limit = { what: "proposal", bytes: MAX_PROPOSAL_BYTES, nesting: MAX_NESTING };
  for await (const { text, excess } of takeLines(process.stdin, limit)) {
    if (!excess && !text.trim()) continue;
    try {
      if (excess) throw excess;
      printJson(judge(policy, guardedPaths, parseMessage(lenientSchema, text.trim(), "proposal"), options));
    } catch (error) {
      printJson(toErrorReply(error));
    }
  }
}
