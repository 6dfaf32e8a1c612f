// The rules `allowed_commands` and `blocked_commands`. A program's name is matched on each effect. A whole command needs
// the arguments too, so the action is read again for those, once, and only if a list holds one.
import { type Command, commandsIn } from "#effects";
import { type Action, type Facts, isWholeCommand } from "#protocol";
import { classifierSettings } from "../classifier-settings.ts";
import { isAllowedBy, isBlockedBy, mayBeBlockedBy } from "../match/command.ts";
import { programOf } from "../match/target.ts";
import { isAllowed, isBlocked } from "./envelope-checks.ts";
import { type Objection, shorten } from "./finding.ts";
import type { Situation, Subject } from "./model.ts";

/** By the program that each is about. */
type Objections = Map<string, Objection>;

function read({ policy, question }: Situation, action: Action, facts: Facts = {}): Command[] {
  return commandsIn(action, question.context, facts, classifierSettings(policy, question.agent));
}

function proposed(situation: Situation): Command[] {
  const { proposal, facts = proposal.facts } = situation.question;
  return read(situation, proposal.action, facts);
}

/** An entry's commands, the outermost last. A final `*` adds nothing, unless it stands for files. */
function entryOf(situation: Situation, command: string): Command[] {
  const commands = read(situation, { kind: "shell", command });
  const namesFiles = commands.some(({ effects }) => effects.some(({ target }) => target.endsWith("/*")));
  return /\s\*$/.test(command) && !namesFiles ? entryOf(situation, command.slice(0, -1).trim()) : commands;
}

function notAllowed(situation: Situation): Objections {
  const objections: Objections = new Map();
  // As with names, what a project's script does counts only if it is dangerous or uses the network.
  const commands = proposed(situation).filter(
    ({ inScript, effects }) => !inScript || effects.some(({ risk, network }) => risk === "dangerous" || network),
  );
  for (const list of situation.envelope.commands.allowed) {
    const entries = list.filter(isWholeCommand).flatMap((entry) => entryOf(situation, entry));
    for (const command of commands) {
      const isListed =
        isAllowed({ allowed: [list], blocked: [] }, [command.program]) ||
        entries.some((entry) => isAllowedBy(command, entry));
      if (!isListed)
        objections.set(command.program, ["block", `${shorten(command.text)} is not among the allowed commands.`]);
    }
  }
  return objections;
}

function blocked(situation: Situation): Objections {
  const objections: Objections = new Map();
  const commands = proposed(situation);
  for (const text of situation.envelope.commands.blocked.filter(isWholeCommand)) {
    const entry = entryOf(situation, text).at(-1);
    if (!entry) continue;
    const unflagged = entryOf(situation, text.replace(/\s-\S+/g, "")).at(-1)?.effects ?? [];
    for (const command of commands) {
      if (isBlockedBy(command, entry, unflagged))
        objections.set(command.program, ["block", `${shorten(text)} is a blocked command.`]);
      else if (!objections.has(command.program) && !command.inScript && mayBeBlockedBy(command, entry))
        objections.set(command.program, [
          "ask",
          `Part of it is only known at run time, so it may be ${shorten(text)}.`,
        ]);
    }
  }
  return objections;
}

/** Gives each objection to its program's effects, or to the first effect if that program shows none. */
function onEffects(find: (situation: Situation) => Objections): (subject: Subject) => Objection | undefined {
  const found = new WeakMap<Situation, Objections>();
  return ({ situation, effect }) => {
    const objections = found.get(situation) ?? find(situation);
    found.set(situation, objections);
    const { effects } = situation.question;
    const unshown =
      effect === effects[0]
        ? [...objections].filter(([name]) => !effects.some((made) => programOf(made) === name))
        : [];
    return unshown[0]?.[1] ?? objections.get(programOf(effect));
  };
}

const [wholeNotAllowed, wholeBlocked] = [onEffects(notAllowed), onEffects(blocked)];

export function allowedCommands(subject: Subject): Objection | undefined {
  const { situation, effect } = subject;
  const { commands } = situation.envelope;
  if (commands.allowed.length === 0) return undefined;
  const isHidden =
    effect.program === undefined &&
    effect.kind === "shell.opaque" &&
    situation.question.proposal.action.kind !== "intent";
  if (isHidden) return ["block", "An unknown program is not among the allowed commands."];
  if (commands.allowed.some((list) => list.some(isWholeCommand))) return wholeNotAllowed(subject);
  const program = programOf(effect);
  if (effect.program === undefined || isAllowed(commands, [program])) return undefined;
  return ["block", `${shorten(program)} is not among the allowed commands.`];
}

export function blockedCommands(subject: Subject): Objection | undefined {
  const { situation, effect } = subject;
  const { commands } = situation.envelope;
  if (commands.blocked.length === 0) return undefined;
  if (effect.program !== undefined && isBlocked(commands, [programOf(effect)]))
    return ["block", `${shorten(effect.program)} is a blocked command.`];
  return commands.blocked.some(isWholeCommand) ? wholeBlocked(subject) : undefined;
}
