import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { mayBeAbridged, redact, redactAction, summaryOf } from "#effects";
import {
  type Action,
  actionsIn,
  asRun,
  clip,
  type Effect,
  HoldpointError,
  passesConfined,
  type Status,
} from "#protocol";
import type { Confinement, Placement } from "#sandbox/confine";
import { mayChangeFiles } from "../keep/changing.ts";
import type { Opened } from "../keep/kept-call.ts";
import { type Allowances, allowancesOf } from "../local/allowances.ts";
import type { Judge } from "../local/judge.ts";
import { rememberQuestion } from "../local/project-rules.ts";
import { cannotConfine, type Session } from "../local/session.ts";
import { joinedWorktrees } from "../local/worktrees.ts";
import { foldersRead } from "../mask/folders-read.ts";
import { placeholdersIn } from "../mask/placeholder.ts";
import type { GatePlan } from "../network/plan.ts";
import type { Code, Question } from "../network/questions.ts";
import { type Decider, usesServer } from "../open-client.ts";
import { programName } from "../program.ts";
import { newPlanId, planPath, savePlan } from "../shell/plans.ts";
import { rewritten } from "../shell/rewrite.ts";
import type { Layers } from "./gate.ts";
import type { Call, Host } from "./host.ts";
import type { CallNote } from "./memory.ts";
import type { HookOptions } from "./options.ts";
import { settingsFiles } from "./settings-files.ts";

/** What runs the call: an agent's host, or `holdpoint run` itself. */
export interface Runner
  extends Decider,
    Pick<HookOptions, "sandbox" | "gate">,
    Pick<Host, "leavesReads" | "checksPaths"> {
  name: string;
  /** How its shell commands reach `holdpoint shell`, if they do. */
  wrapping?: Host["wrapping"] | "own";
  isMasked: boolean;
  /** The process that its calls do not outlive. */
  pid(): number;
}

export interface Setting {
  runner: Runner;
  call: Call;
  actions: Action[];
  workspace: string;
  folders: string[];
  /** The policy, where this process decides. */
  judge?: Judge;
  /** The host can put a question to a person. */
  canAsk: boolean;
}

const LEAVES_A_PROCESS = /(?<![&<>|])&(?![&>])|\b(?:nohup|setsid|disown)\b/;
/** A retry often adds one, and is still the same code. */
const REDIRECTS = /\s(?:\d|&)?(?:>>?|<)&?\s*[^\s<]+/g;
/** Quoted text, escaped characters and here-documents. */
const NOT_COMMANDS = /<<-?\s*['"]?(\w+)[\s\S]*?\n\s*\1\b|'[^']*'|"(?:[^"\\]|\\.)*"|\\./g;

/** Stands for whatever a long list of effects has left out. */
const THE_REST: Effect = {
  kind: "shell.run",
  target: "unknown",
  scope: "unknown",
  network: false,
  risk: "warning",
  why: "",
};
const effectsIn = (status: Status): Effect[] => [
  ...asRun(status.effects, status),
  ...(mayBeAbridged(status.effects) ? [THE_REST] : []),
];

const gitsSettings = (workspace: string): string[] => ["config", "hooks"].map((name) => join(workspace, ".git", name));

/** Keep, Contain, Gate and the masking of secrets, for one call under a hook. A call that only reads loads none of them. */
export class CallLayers implements Layers {
  names: Layers["names"];
  #opened: Opened | undefined;
  /** Why its checkpoint does not fit on the disk. */
  #noRoom: string | undefined;
  /** Linked worktrees that the call adds or works in. */
  #worktrees: string[] = [];
  /** Folders outside the workspace that it reads through. */
  #read: string[] = [];
  readonly planId: string | undefined;
  readonly #setting: Setting;
  #placement: Placement = { runs: "unconfined" };
  /** What the gate refused this call's code when it last ran. */
  #question: Question | undefined;
  #allowances: Allowances = { folders: [], commands: [], worktrees: [] };

  constructor(setting: Setting) {
    const { runner, call } = setting;
    this.#setting = setting;
    this.planId = runner.wrapping && call.shell ? newPlanId(call.session) : undefined;
    const confines = runner.wrapping && runner.sandbox && !cannotConfine(this.#session);
    this.names = call.isRemote
      ? []
      : [
          "keep",
          ...(confines ? (["contain"] as const) : []),
          ...(confines && runner.gate ? (["gate"] as const) : []),
          ...(runner.isMasked ? (["mask"] as const) : []),
        ];
  }

  get #session(): Session {
    const { runner, call } = this.#setting;
    return { state: runner.state, agent: runner.name, session: call.session };
  }

  get #folders(): string[] {
    const { folders, judge } = this.#setting;
    return [...folders, ...this.#worktrees, ...(judge?.settings.workspaceFolders ?? [])];
  }

  get #roots(): string[] {
    return [this.#setting.workspace, ...this.#setting.folders, ...this.#read];
  }

  /** What the second hook needs. */
  noteFor(id: string): CallNote {
    return { ids: [id], opened: this.#opened, worktrees: this.#worktrees, read: this.#read };
  }

  dropContain(status: Status): boolean {
    if (!passesConfined(status) || this.#placement.runs === "confined") return false;
    this.names = this.names.filter((name) => name !== "contain");
    return true;
  }

  async refusal(status: Status): Promise<string | undefined> {
    const { runner, call, workspace } = this.#setting;
    const effects = effectsIn(status);
    this.#read = call.isRemote ? [] : foldersRead(effects);
    if (!mayChangeFiles(effects) || call.isRemote) return undefined;
    const written = placeholdersIn(JSON.stringify(call.input));
    const known =
      written.length > 0
        ? (await (await import("../mask/secrets.ts")).learnSecrets(this.#roots, runner.state)).hidden
        : [];
    const posing = written.find((text) => known.some(({ placeholder }) => placeholder === text));
    if (posing)
      return `${posing} only stands for a secret's value, which you were not shown, and would take the real value's place. Change the text around it, or have the code read the value from where it is kept.`;
    this.#worktrees = joinedWorktrees(status.effects);
    this.#allowances = allowancesOf(runner.state, workspace);
    if (!this.planId || !runner.sandbox || !call.shell) return undefined;
    const placement = await (await import("./placement.ts")).place(
      call.shell.command,
      effects,
      workspace,
      this.#allowances,
    );
    this.#placement = placement;
    if (placement.runs !== "apart") return undefined;
    const [code, outside] = [clip(placement.code, 200), clip(placement.outside, 200)];
    return `\`${code}\` runs in a sandbox, and \`${outside}\` needs more than that can give. Split the line, and run each as a command of its own. A file can carry one's output to the other.`;
  }

  async concern(status: Status): Promise<string | undefined> {
    if (this.#setting.call.isRemote) return undefined;
    return [await this.#concernOfFiles(status), await this.#concernOfGate()].filter(Boolean).join(" ") || undefined;
  }

  async #concernOfGate(): Promise<string | undefined> {
    const of = this.#gatedCode;
    if (!of || !this.#setting.canAsk) return undefined;
    const { openQuestion, wordingOf } = await import("../network/questions.ts");
    this.#question = openQuestion(of);
    return this.#question && wordingOf(of, this.#question);
  }

  get #gatedCode(): Code | undefined {
    const { runner, workspace } = this.#setting;
    if (!runner.gate || this.#placement.runs !== "confined") return undefined;
    const code = clip(redact(this.#placement.code.replace(REDIRECTS, "")), 200);
    return { ...this.#session, workspace, code };
  }

  async #gatePlan(status: Status, command: string, installs: boolean): Promise<GatePlan | undefined> {
    const { runner, call, workspace, canAsk } = this.#setting;
    const { state, url = process.env.HOLDPOINT_URL, policy } = runner;
    const [of, question] = [this.#gatedCode, this.#question];
    if (!of) return undefined;
    const context = { workspace, cwd: call.cwd, home: homedir() };
    if (question) {
      (await import("../network/questions.ts")).markAsked(of, question);
      rememberQuestion(state, { action: { kind: "shell", command }, context }, { patterns: question.patterns });
    }
    const decider = usesServer(runner)
      ? { state, url }
      : { state, local: true, policy: policy || process.env.HOLDPOINT_POLICY };
    const summary = clip(redact(command), 300);
    return {
      of,
      decider,
      context,
      command,
      summary,
      effects: asRun(status.effects, status),
      guardsLoopback: passesConfined(status),
      installs,
      canAsk,
      roots: this.#roots,
      asked: question?.patterns,
    };
  }

  async #concernOfFiles(status: Status): Promise<string | undefined> {
    const { runner, call, workspace } = this.#setting;
    const placement = this.#placement;
    if (placement.runs === "unconfined if approved")
      return `\`${clip(placement.code, 200)}\` would run outside the sandbox, since it runs \`${clip(placement.outside, 200)}\`. \`${programName()} allow --command\` can permit that from now on.`;
    const lost = status.state === "pending" ? undefined : (await this.#open(status).catch(this.#ifNoRoom))?.wouldLose;
    if (this.#noRoom) return `This could not be undone. ${this.#noRoom}`;
    if (lost) return `${lost} is too large to save, so this could not be undone.`;
    if (runner.isMasked || !status.effects.some(({ kind }) => kind === "filesystem.read")) return undefined;
    const shown = await (await import("../mask/searches.ts")).wouldReveal(
      call,
      status.effects,
      workspace,
      runner.state,
    );
    return shown && `This would show a secret in ${shown}, and here Holdpoint cannot hide it. Leave that file out.`;
  }

  /** The call may be the very one that frees space, so a person may let it run unsaved. */
  readonly #ifNoRoom = (error: unknown): undefined => {
    if (!(error instanceof HoldpointError) || error.code !== "too_large") throw error;
    this.#noRoom = error.message;
  };

  async begin(status: Status): Promise<string | undefined> {
    const { runner, call } = this.#setting;
    // Confined code could not make it, since the folder above stays read-only.
    if (this.#placement.runs === "confined") for (const tree of this.#worktrees) mkdirSync(tree, { recursive: true });
    const opened = await this.#open(status);
    if (!this.planId || !call.shell || (runner.leavesReads && !opened)) return undefined;
    const { command, program: shell } = call.shell;
    const confinement = this.#confinement(status);
    const confined = this.#placement.runs === "confined" && {
      ...{ code: this.#placement.code, confinement, mustConfine: passesConfined(status) },
      gate: await this.#gatePlan(status, command, confinement.installs),
    };
    savePlan(runner.state, this.planId, { command, shell, roots: this.#roots, opened, ...confined });
    return runner.wrapping === "rewriting"
      ? rewritten(command, runner.state, this.planId, runner.checksPaths)
      : undefined;
  }

  async withdraw(): Promise<void> {
    const opened = this.#opened;
    this.#opened = undefined;
    if (opened) await (await import("../keep/kept-call.ts")).withdrawCall(this.#setting.runner.state, opened);
  }

  async #open(status: Status): Promise<Opened | undefined> {
    const { runner, call, actions, workspace, judge } = this.#setting;
    const effects = effectsIn(status);
    if (this.#opened || this.#noRoom || call.isRemote || !mayChangeFiles(effects)) return this.#opened;
    const stage = (name: "waiting" | "ended"): string | undefined =>
      this.planId && planPath(runner.state, this.planId, name);
    const parts = actions.flatMap(actionsIn).map((part) => ("content" in part ? { ...part, content: "" } : part));
    this.#opened = await (await import("../keep/kept-call.ts")).openCall(runner.state, {
      ...{ effects, workspace, id: call.id ?? status.id, agent: status.agent, session: call.session },
      proposalId: call.id === undefined || call.id === status.id ? undefined : status.id,
      summary: clip(
        parts
          .slice(0, 20)
          .map((part) => summaryOf(redactAction(part)))
          .join("; "),
        300,
      ),
      folders: this.#folders,
      limits: judge?.undoLimits,
      mayLose: this.#allowances.folders,
      host: runner.pid(),
      isInstant:
        parts.every(({ kind }) => kind === "file") ||
        (!call.shell && effects.every(({ program }) => /^(?:cd|apply_?patch)$/.test(program ?? ""))),
      runsOn:
        call.shell && (call.shell.inBackground || LEAVES_A_PROCESS.test(call.shell.command.replace(NOT_COMMANDS, ""))),
      // In Codex's own sandbox the plan cannot be moved, and would seem to wait for ever.
      waitsWhile: runner.name === "codex" ? undefined : stage("waiting"),
      doneWhen: stage("ended"),
    });
    return this.#opened;
  }

  #confinement({ effects }: Status): Confinement {
    const { runner, call, workspace, judge } = this.#setting;
    const installsHooks = effects.some(({ traits }) => traits?.includes("git-hooks"));
    return {
      bwrap: runner.sandbox ?? "",
      workspace,
      folders: this.#folders,
      allowed: [...this.#allowances.folders, ...(installsHooks ? gitsSettings(workspace) : [])],
      shown: effects.flatMap(({ kind, target }) => (kind === "secret.read" ? target : [])),
      unsaved: this.#opened?.unsaved ?? [],
      guarded: [...settingsFiles([workspace, call.project]), ...(judge?.settings.guardedPaths ?? [])],
      state: runner.state,
      programs: effects.flatMap(({ program }) => program ?? []),
      installs: effects.some(
        ({ kind, network, program }) =>
          (network && kind.startsWith("shell.")) || /^(?:npx|bunx|uvx|cargo)$/.test(program ?? ""),
      ),
    };
  }
}
