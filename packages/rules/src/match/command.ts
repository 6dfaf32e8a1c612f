// Whether a command is the one that an entry of `allowed_commands` or `blocked_commands` names.
import type { Command } from "#effects";
import type { Effect } from "#protocol";

const wordsOf = ({ subcommands, operands }: Command): string[] => [...subcommands, ...operands];
const startsWith = (words: string[], start: string[]): boolean => start.every((word, at) => words[at] === word);
const isAboutFiles = ({ kind }: Effect): boolean => kind.startsWith("filesystem.");

function hasFlags(command: Command, entry: Command): boolean {
  return entry.flags.every((wanted) =>
    command.flags.some(({ name, value }) => name === wanted.name && (wanted.value ?? value) === value),
  );
}

/** The command may add flags, and operands that do not make it act on anything more. */
export function isAllowedBy(command: Command, entry: Command): boolean {
  if (command.program !== entry.program || !hasFlags(command, entry)) return false;
  const [given, wanted] = [wordsOf(command), wordsOf(entry)];
  if (!startsWith(given, wanted)) return false;
  if (entry.operands.length === 0 || given.length === wanted.length) return true;
  return command.effects.every(({ kind, target }) =>
    entry.effects.some((named) => named.kind === kind && named.target === target),
  );
}

function isLike(effect: Effect, model: Effect): boolean {
  return effect.kind === model.kind && (model.traits ?? []).every((trait) => effect.traits?.includes(trait));
}

/** Flags of any spelling count, if they do what the entry's flags add to the same command without them. */
function actsAsFlagged(command: Command, entry: Command, unflagged: Effect[]): boolean {
  const added = entry.effects.filter((model) => !unflagged.some((effect) => isLike(effect, model)));
  return added.length > 0 && added.every((model) => command.effects.some((effect) => isLike(effect, model)));
}

function hasOperands(command: Command, entry: Command): boolean {
  if (entry.operands.every((word) => command.operands.includes(word))) return true;
  const paths = entry.effects.filter(isAboutFiles);
  return (
    paths.length > 0 &&
    paths.every(({ kind, target }) => command.effects.some((made) => made.kind === kind && made.target === target))
  );
}

/** The command holds all that the entry does, in any order, and perhaps more. */
export function isBlockedBy(command: Command, entry: Command, unflagged: Effect[]): boolean {
  return (
    command.program === entry.program &&
    startsWith(wordsOf(command), entry.subcommands) &&
    hasOperands(command, entry) &&
    (hasFlags(command, entry) || actsAsFlagged(command, entry, unflagged))
  );
}

/** A word that is only known at run time could complete the entry. */
export function mayBeBlockedBy(command: Command, entry: Command): boolean {
  const shared = Math.min(command.subcommands.length, entry.subcommands.length);
  return (
    !command.isKnown &&
    command.program === entry.program &&
    startsWith(command.subcommands, entry.subcommands.slice(0, shared))
  );
}
