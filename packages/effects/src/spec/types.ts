import type { Effect, EffectKind, Risk, SqlDialect, Trait } from "#protocol";
import type { Scene } from "../scene.ts";

/** What a flag's value, an operand or standard input is to the program. */
export type Role =
  | "text" // Data, with no effect of its own.
  | "switch" // For flags only: takes no value.
  | "attached" // For flags only: text that may follow in the same word, as in `-i{}` or `--replace={}`.
  | "target" // Names what the effect applies to.
  | "host" // A host name or URL that the program contacts.
  | "cwd" // The folder that the program works in.
  | "list" // A path whose name or metadata is read.
  | "load" // A file that the program uses without showing it, such as a key or its settings.
  | "read"
  | "send" // A file whose content leaves the machine.
  | "create" // A file or folder that is made or touched, with nothing replaced.
  | "edit" // A file, or a folder of files, changed in place.
  | "write" // A file that is replaced.
  | "output" // A file or folder of build output.
  | "delete"
  | "delete-tree"
  | "script" // A file of code that runs.
  | "task" // The name of one of the project's tasks, judged by its words.
  | "shell" // A line of shell.
  | "command" // A line of shell, to which the program adds the names of files.
  | "sql"
  | "python"
  | "node"
  | "ruby"
  | "perl";

/** One run of a program, with its arguments sorted out. */
export interface Call {
  readonly program: string;
  /** The subcommands that were recognised, such as ["stash", "drop"]. */
  readonly path: readonly string[];
  /** Every word after the last subcommand, as given. */
  readonly args: readonly string[];
  /** The words after the last subcommand that are neither flags nor their values. */
  readonly operands: readonly string[];
  /** Every flag in order, with clusters taken apart. */
  readonly flags: readonly { name: string; value?: string }[];
  /** How many operands came before `--`, if there was one. */
  readonly dashesAt: number | undefined;
  /** Undefined when nothing is piped or redirected in. */
  readonly stdin: string | undefined;
  readonly scene: Scene;
  /** Whether any of these space-separated flags is on. `--flag=false` is off. */
  has(flags: string): boolean;
  /** The last value given to any of these flags. */
  value(flags: string): string | undefined;
  values(flags: string): string[];
}

/** What a program or subcommand does. Lists of names are space-separated. */
export interface Behaviour {
  effect?: EffectKind | EffectKind[];
  /** Only where it differs from what is usual for the kind. */
  risk?: Risk;
  why?: string;
  safer?: string;
  traits?: Trait[];
  network?: boolean;
  /** One role for all operands, or one each, of which the last repeats. */
  operands?: Role | Role[];
  /** The role of the last operand, where it differs, as for `cp`. */
  lastOperand?: Role;
  /** Stands in when no operand is given, such as "." for a formatter. */
  defaultOperand?: string;
  stdin?: Role;
  /** The operands after the first `after` are another command. Flags end where it starts. */
  runs?: { after?: number; elsewhere?: boolean; shell?: boolean };
  /** For built-in specs that data cannot describe. Its effects are added to the rest. */
  handler?: (call: Call) => Effect[];
}

/** Applies when all of its conditions hold. Patterns are regular expressions that must match the whole word. */
export interface Exception extends Behaviour {
  /** Any of these flags is on. */
  flag?: string;
  /** The last value of `flag` matches. A flag with no value has the value "". */
  value?: string;
  /** None of these flags is on. */
  without?: string;
  /** No flag but these is given. */
  only?: string;
  /** Some operand matches. */
  operand?: string;
  /** There are at most this many operands. */
  maxOperands?: number;
}

export interface CommandNode extends Behaviour {
  /** The flags that take a value, which subcommands inherit. Any other flag is a switch. */
  flags?: Record<string, Role>;
  /** The first that applies replaces `effect`, `risk`, `why`, `safer` and `traits`, and whatever else it names. */
  when?: Exception[];
  /** By the next word. `*` stands for any text; an exact name wins, then the first pattern. */
  subcommands?: Record<string, CommandNode | EffectKind>;
  /** Like `subcommands`, but by the first word at any depth that matches. Tried when no subcommand does. */
  verbs?: Record<string, CommandNode | EffectKind>;
  dialect?: SqlDialect;
  /** Like `handler`, but it also runs when a subcommand matches. */
  always?: (call: Call) => Effect[];
  /** Flags end at the first operand, as for an interpreter whose script has flags of its own. */
  flagsFirst?: boolean;
}

/** A command, the risk that it must get, and optionally a kind of effect that it must have. */
export type Example = [command: string, risk: Risk, kind?: EffectKind];

export interface CommandSpec extends CommandNode {
  /** Its names. */
  program: string;
  /** It may start its command any number of times. */
  repeats?: boolean;
  /** `-name` is one flag, not four, and equals `--name`. */
  longFlags?: boolean;
  /** `--rec` may stand for `--recursive`. */
  abbreviates?: boolean;
  /** `flags` names its switches too, and any other flag is not understood. */
  listsEveryFlag?: boolean;
  /** The fact that says what it acts on when the command does not. */
  actsOn?: "kubeContext" | "cloudProfile";
  /** The effects of a subcommand that the command line itself defines, if this word is one. */
  alias?(word: string, argv: readonly string[], scene: Scene): Effect[] | undefined;
  examples: Example[];
}
