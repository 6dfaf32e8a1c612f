import type { Action } from "#protocol";
import type { Outcome } from "../client.ts";
import type { Caller } from "./caller.ts";

export type Fields = Record<string, unknown>;

/** `pass` has no opinion, and leaves the host's own prompts as they are. */
export type Answer = ({ say: "pass" } | { say: "allow" | "ask" | "deny"; reason: string }) & {
  /** The shell command to run in place of the call's own. */
  command?: string;
};

/** What there is to say once a tool has run. */
export interface Afterword {
  /** The tool's response without secrets, where it had any. */
  masked?: unknown;
  /** `masked` is only the outline of a response that was over a limit. */
  isOutline?: boolean;
  /** For the agent and the person alike. */
  notice?: string;
}

/** A tool call, whichever host made it. */
export interface Call {
  session?: string;
  /** The id that its caller chose for it. */
  id?: string;
  /** The same before and after the tool has run. */
  key: string;
  tool: string;
  input: Fields;
  cwd: string;
  /** The folder that the person started in. Unlike `cwd`, the agent cannot move it. */
  project: string;
  /** Whether an answer of `ask` is sure to keep the tool from running until a person agrees. */
  canAsk: boolean;
  /** Why a person must agree, whatever the policy says. */
  needsPerson?: string;
  /** Its files are on another machine, so this one's say nothing about them. */
  isRemote?: boolean;
  /** For a call that the host runs in a POSIX shell. `program` is that shell, where it is not the user's own. */
  shell?: { command: string; inBackground: boolean; program?: string };
}

export type HookEvent =
  | { phase: "before"; call: Call }
  /** The host wants an opinion on a call that it will not run. */
  | { phase: "review"; call: Call }
  | { phase: "after"; call: Call; outcome: Outcome }
  | { phase: "folder-added"; session: string; folder: string };

/** One agent host's dialect. */
export interface Host {
  /** How long to wait for an approval: well within the host's default timeout. */
  waitSeconds: number;
  /** Names of the events at which a denial keeps something from running. */
  beforeEvents: string[];
  /** Names of the events after which the tool has run, when a denial would only hide its output. */
  afterEvents: string[];
  /** How its shell commands come to pass through `holdpoint shell`, if they can. */
  wrapping?: "prefix" | "rewriting";
  /** It runs plain reads unasked only as they are written, and shows the second hook all their output. */
  leavesReads?: boolean;
  /** It asks about every path outside the project that a command names. */
  checksPaths?: boolean;
  /** Whether a hook can change what the model is shown of a tool's response. */
  takesMaskedOutput: boolean;
  /** Where its message holds that response, if not in `tool_response`. */
  responseField?: string;
  read(message: Fields, caller: Caller): HookEvent;
  /** Nothing, for a tool that touches only the conversation. */
  actions(call: Call, message: Fields): Action[];
  /** What a skill or subagent does by its own definition, for which the host calls no hook. */
  definedActions?(call: Call): Promise<Action[]>;
  /** The added, plan and memory folders. */
  folders(call: Call, message: Fields, caller: Caller): Promise<string[]>;
  /** What to print in answer to a message, if anything. */
  render(answer: Answer, message?: Fields): object | undefined;
  renderAfter(afterword: Afterword, message: Fields): object;
}
