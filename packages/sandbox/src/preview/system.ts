// What a module gives and gets, so that a remote system's changes can be previewed, made and taken back.
import type { Command } from "#effects";
import { type Action, type ChangedItem, type Effect, HoldpointError, type PreviewedSystem } from "#protocol";
import type { Mount } from "../contain/mounts.ts";
import type { Interceptor } from "../gate/interceptor.ts";
import type { Ran, Run } from "../job.ts";
import type { Saves } from "./saves.ts";

/** Its preview failed, and nothing has changed. A person is asked, even about an allowed action, and is told why. */
export class Unpreviewable extends Error {}

/** It is not of a form that has a preview, so it is decided on by its text alone. */
export class OutOfScope extends Unpreviewable {}

/** The change may or may not have been made. */
export class Uncertain extends Error {}

/** The change was never made, or someone has taken it back already. */
export class NothingToUndo extends HoldpointError {
  constructor(why: string) {
    super("conflict", `${why}, so there is nothing to undo.`);
  }
}

/** What an action would change. Its module has masked the secrets that only the system's layout shows. */
export interface Found {
  /** What happens and where, such as "Deletes 14 objects in payments on prod-eu1". */
  consequence: string;
  /** The riskiest first. */
  items: ChangedItem[];
  counts: Record<"created" | "changed" | "deleted", number>;
  effects: Effect[];
  /** Equal for two looks only if an approval of the one is good for the other. */
  identity: unknown;
  undo: "whole" | "partly" | "never";
  /** More rows than this need an approval of their own. */
  maxRows?: number;
}

/** What is saved, before a change is made, so that it can be taken back. */
export interface UndoData<Data> {
  /** Those of the undo. */
  effects: Effect[];
  /** What the undo cannot bring back. */
  lost?: string;
  data: Data;
}

export interface ShellOptions {
  /** It runs before any decision: its changes to files are dropped, nobody sees its output, and it can ask nobody. */
  isTrial?: boolean;
  interceptor?: Interceptor;
  attached?: Mount[];
  seconds?: number;
  signal?: AbortSignal;
}

export interface Database {
  name: string;
  url: string;
  password(): string | undefined;
  maxRows: number;
  mask: string[];
}

/** One task of the executor's: a preview, or a run, which looks again before it changes anything. */
export interface Task extends Run {
  action: Action;
  effects: Effect[];
  isPreview: boolean;
  /** Whether a look is the one that was approved. Absent where none was. */
  isApproved?(identity: unknown): boolean;
  /** The policy's. */
  databases: Database[];
  /** The workspace and the folders that belong to it, and then what no action may see. */
  paths: Record<"own" | "hidden", string[]>;
  undoBytes: number;
  saves: Saves;
  /** A folder that its shell commands see as `SHARED`. */
  shared: string;
  /** Runs a command in the action's sandbox, with its credentials. */
  shell(command: string, options?: ShellOptions): Promise<Ran>;
  classify(action: Action): Effect[];
  commands(): Command[];
  /** Whether the change may be made now. In a preview it never may. */
  decide(found: Found): Promise<boolean>;
  hasAsked(): boolean;
}

/** Both functions give nothing where `decide` said no, and throw `Unpreviewable` only before anything has changed. */
export interface System<Data = unknown> {
  name: PreviewedSystem;
  /** Whether this is one of the system's changes. */
  owns(effect: Effect): boolean;
  perform(task: Task): Promise<Ran | undefined>;
  undo?(task: Task, data: Data): Promise<Ran | undefined>;
}

export const SHARED = "/run/preview";
export const PREVIEW_SECONDS = 30;
