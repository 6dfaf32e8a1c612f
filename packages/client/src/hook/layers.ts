import { homedir } from "node:os";
import { mayBeAbridged, redact, redactAction, summaryOf } from "#effects";
import { type Action, actionsIn, clip, type Effect, type Status } from "#protocol";
import type { Confinement, Placement } from "#sandbox/confine";
import { mayChangeFiles } from "../keep/changing.ts";
import type { Opened } from "../keep/kept-call.ts";
import { type Allowances, allowancesOf } from "../local/allowances.ts";
import type { Judge } from "../local/judge.ts";
import { rememberQuestion } from "../local/project-rules.ts";
import { placeholdersIn } from "../mask/placeholder.ts";
import type { GatePlan } from "../network/plan.ts";
import type { Code, Question } from "../network/questions.ts";
import { usesServer } from "../open-client.ts";
import { programName } from "../program.ts";
import { newPlanId, planPath, savePlan } from "../shell/plans.ts";
import { rewritten } from "../shell/rewrite.ts";
import type { Caller } from "./caller.ts";
import { hostPid } from "./folders.ts";
import type { Layers } from "./gate.ts";
import type { Call } from "./host.ts";
import { HOSTS } from "./hosts.ts";
import type { HookOptions } from "./options.ts";
import { settingsFiles } from "./settings-files.ts";

export interface Setting {
  options: HookOptions;
  call: Call;
  actions: Action[];
  caller: Caller;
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
const effectsIn = ({ effects }: Status): Effect[] => (mayBeAbridged(effects) ? [...effects, THE_REST] : effects);

/** A project's own shell prefix replaces Holdpoint's. */
function wrapsShell({ host, wrap }: HookOptions): boolean {
  const { wrapping } = HOSTS[host];
  return (
    wrap && (wrapping === "rewriting" || /holdpoint-shell-prefix$/.test(process.env.CLAUDE_CODE_SHELL_PREFIX ?? ""))
  );
}

/** Keep, Contain, Gate and the masking of secrets, for one call under a hook. A call that only reads loads none of them. */
export class CallLayers implements Layers {
  readonly names: Layers["names"];
  opened: Opened | undefined;
  readonly #setting: Setting;
  readonly #planId: string | undefined;
  readonly #isMasked: boolean;
  #placement: Placement = { runs: "unconfined" };
  /** What the gate refused this call's code when it last ran. */
  #question: Question | undefined;
  #allowances: Allowances = { folders: [], commands: [] };

  constructor(setting: Setting) {
    const { options, call } = setting;
    const { takesMaskedOutput, wrapping } = HOSTS[options.host];
    const wraps = wrapsShell(options);
    this.#setting = setting;
    this.#planId = wraps && call.shell ? newPlanId(call.session) : undefined;
    // Claude Code lets no hook change the output of a command that fails.
    this.#isMasked = takesMaskedOutput && (wraps || !call.shell || wrapping !== "prefix");
    this.names = call.isRemote
      ? []
      : [
          "keep",
          ...(wraps && options.sandbox ? (["contain"] as const) : []),
          ...(wraps && options.sandbox && options.gate ? (["gate"] as const) : []),
          ...(this.#isMasked ? (["mask"] as const) : []),
        ];
  }

  get #roots(): string[] {
    return [this.#setting.workspace, ...this.#setting.folders];
  }

  async refusal(status: Status): Promise<string | undefined> {
    const { options, call, workspace } = this.#setting;
    const effects = effectsIn(status);
    if (!mayChangeFiles(effects) || call.isRemote) return undefined;
    const written = placeholdersIn(JSON.stringify(call.input));
    const known =
      written.length > 0
        ? (await (await import("../mask/secrets.ts")).learnSecrets(this.#roots, options.state)).hidden
        : [];
    const posing = written.find((text) => known.some(({ placeholder }) => placeholder === text));
    if (posing)
      return `${posing} only stands for a secret's value, which you were not shown, and would take the real value's place. Change the text around it, or have the code read the value from where it is kept.`;
    this.#allowances = allowancesOf(options.state, workspace);
    if (!this.#planId || !options.sandbox || !call.shell) return undefined;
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
    const { options, call, workspace } = this.#setting;
    if (!options.gate || this.#placement.runs !== "confined") return undefined;
    const code = clip(redact(this.#placement.code.replace(REDIRECTS, "")), 200);
    return { state: options.state, agent: options.host, session: call.session, workspace, code };
  }

  async #gatePlan({ effects }: Status, command: string, installs: boolean): Promise<GatePlan | undefined> {
    const { options, call, workspace, canAsk } = this.#setting;
    const { state, url = process.env.HOLDPOINT_URL, policy } = options;
    const [of, question] = [this.#gatedCode, this.#question];
    if (!of) return undefined;
    const context = { workspace, cwd: call.cwd, home: homedir() };
    if (question) {
      (await import("../network/questions.ts")).markAsked(of, question);
      rememberQuestion(state, { action: { kind: "shell", command }, context }, { patterns: question.patterns });
    }
    const decider = usesServer(options)
      ? { state, url }
      : { state, local: true, policy: policy || process.env.HOLDPOINT_POLICY };
    const summary = clip(redact(command), 300);
    return {
      of,
      decider,
      context,
      command,
      summary,
      effects,
      installs,
      canAsk,
      roots: this.#roots,
      asked: question?.patterns,
    };
  }

  async #concernOfFiles(status: Status): Promise<string | undefined> {
    const { options, call, workspace } = this.#setting;
    const placement = this.#placement;
    if (placement.runs === "unconfined if approved")
      return `\`${clip(placement.code, 200)}\` would run outside the sandbox, since it runs \`${clip(placement.outside, 200)}\`. \`${programName()} allow --command\` can permit that from now on.`;
    const lost = status.state === "pending" ? undefined : (await this.#open(status))?.wouldLose;
    if (lost) return `${lost} is too large to save, so this could not be undone.`;
    if (this.#isMasked || !status.effects.some(({ kind }) => kind === "filesystem.read")) return undefined;
    const shown = await (await import("../mask/searches.ts")).wouldReveal(
      call,
      status.effects,
      workspace,
      options.state,
    );
    return shown && `This would show a secret in ${shown}, and here Holdpoint cannot hide it. Leave that file out.`;
  }

  async begin(status: Status): Promise<string | undefined> {
    const { options, call } = this.#setting;
    const opened = await this.#open(status);
    // Gemini runs plain reads unasked only as they are written, and shows the second hook all their output.
    if (!this.#planId || !call.shell || (options.host === "gemini" && !opened)) return undefined;
    const { command, program: shell } = call.shell;
    const confinement = this.#confinement(status);
    const confined = this.#placement.runs === "confined" && {
      ...{ code: this.#placement.code, confinement },
      gate: await this.#gatePlan(status, command, confinement.installs),
    };
    savePlan(options.state, this.#planId, { command, shell, roots: this.#roots, opened, ...confined });
    return HOSTS[options.host].wrapping === "rewriting" ? rewritten(command, options.state, this.#planId) : undefined;
  }

  async withdraw(): Promise<void> {
    const { opened } = this;
    this.opened = undefined;
    if (opened) await (await import("../keep/kept-call.ts")).withdrawCall(this.#setting.options.state, opened);
  }

  async #open(status: Status): Promise<Opened | undefined> {
    const { options, call, actions, caller, workspace, folders, judge } = this.#setting;
    const effects = effectsIn(status);
    if (this.opened || call.isRemote || !mayChangeFiles(effects)) return this.opened;
    const stage = (name: "waiting" | "ended"): string | undefined =>
      this.#planId && planPath(options.state, this.#planId, name);
    const parts = actions.flatMap(actionsIn).map((part) => ("content" in part ? { ...part, content: "" } : part));
    this.opened = await (await import("../keep/kept-call.ts")).openCall(options.state, {
      ...{ effects, workspace, id: status.id, agent: status.agent, session: call.session },
      summary: clip(
        parts
          .slice(0, 20)
          .map((part) => summaryOf(redactAction(part)))
          .join("; "),
        300,
      ),
      folders: [...folders, ...(judge?.settings.workspaceFolders ?? [])],
      limits: judge?.undoLimits,
      mayLose: this.#allowances.folders,
      host: hostPid(caller),
      isInstant: parts.every(({ kind }) => kind === "file"),
      runsOn:
        call.shell && (call.shell.inBackground || LEAVES_A_PROCESS.test(call.shell.command.replace(NOT_COMMANDS, ""))),
      // In Codex's own sandbox the plan cannot be moved, and would seem to wait for ever.
      waitsWhile: options.host === "codex" ? undefined : stage("waiting"),
      doneWhen: stage("ended"),
    });
    return this.opened;
  }

  #confinement({ effects }: Status): Confinement {
    const { options, call, workspace, folders, judge } = this.#setting;
    return {
      bwrap: options.sandbox ?? "",
      workspace,
      folders: [...folders, ...(judge?.settings.workspaceFolders ?? [])],
      allowed: this.#allowances.folders,
      shown: effects.flatMap(({ kind, target }) => (kind === "secret.read" ? target : [])),
      unsaved: this.opened?.unsaved ?? [],
      guarded: [...settingsFiles([workspace, call.project]), ...(judge?.settings.guardedPaths ?? [])],
      state: options.state,
      programs: effects.flatMap(({ program }) => program ?? []),
      installs: effects.some(
        ({ kind, network, program }) =>
          (network && kind.startsWith("shell.")) || /^(?:npx|bunx|uvx|cargo)$/.test(program ?? ""),
      ),
    };
  }
}
