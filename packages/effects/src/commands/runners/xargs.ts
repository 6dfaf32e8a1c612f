import type { Effect } from "#protocol";
import { runProgram, runShell, type Scene, spend } from "../../scene.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isKnown, isOneOf, quoted, UNKNOWN } from "../../text.ts";

/** Beyond about this many characters, xargs starts another command of its own accord. */
const LONGEST_COMMAND = 100_000;
const ESCAPES: Record<string, string> = { "\\n": "\n", "\\t": "\t", "\\\\": "\\" };
const QUOTED = String.raw`\\[^]|'[^'\n]*'|"[^"\n]*"`;

/** Of the flags that undo each other, the one that holds. */
function lastOf({ flags }: Call, names: string): Call["flags"][number] | undefined {
  return flags.findLast(({ name }) => isOneOf(name, names));
}

/** The lines of the input, each as its items. Quotes and backslashes join words, and a final blank joins lines. */
function quotedLines(text: string, splitsAtBlanks: boolean): string[][] {
  const lines: string[][] = [[]];
  let item: string | undefined;
  let before = "";
  for (const [piece] of `${text}\n`.matchAll(new RegExp(String.raw`${QUOTED}|[^ \t\n'"\\]+|[^]`, "g"))) {
    const isBlank = piece === " " || piece === "\t";
    if (/^['"\\]$/.test(piece)) item = UNKNOWN;
    else if (piece !== "\n" && !(isBlank && (splitsAtBlanks || item === undefined)))
      item = (item ?? "") + (/^['"]/.test(piece) ? piece.slice(1, -1) : piece.replace(/^\\/, ""));
    else {
      if (item !== undefined) lines.at(-1)?.push(item);
      if (piece === "\n" && !(splitsAtBlanks && /^[ \t]$/.test(before))) lines.push([]);
      item = undefined;
    }
    before = piece;
  }
  return lines.filter((line) => line.length > 0);
}

/** What `find` and its kin print is modelled as one glob a line, whatever they put between the names. */
function delimitedItems(text: string, delimiter: string | undefined): string[] {
  const lines = text.replace(/\n$/, "").split("\n");
  if (lines.every((line) => line.includes("*") && !/[\s;&|<>()$`=#'"\\]/.test(line))) return lines;
  const found = lines.every((line) => line.includes("/**/")) ? lines : [];
  if (delimiter === undefined) return [text, ...found];
  if (delimiter.length !== 1 || !isKnown(delimiter)) return [UNKNOWN];
  const items = text.split(delimiter);
  return items.at(-1) === "" ? items.slice(0, -1) : items;
}

function inputLines(call: Call, byLine: boolean): string[][] {
  const text = call.has("-a --arg-file") ? UNKNOWN : (call.stdin ?? UNKNOWN);
  const separator = lastOf(call, "-0 --null -d --delimiter");
  if (separator) {
    const { value = "\\0" } = separator;
    const delimiter = value === "\\0" ? undefined : Object.hasOwn(ESCAPES, value) ? ESCAPES[value] : value;
    return text === "" ? [] : delimitedItems(text, delimiter).map((item) => [item]);
  }
  const lines = quotedLines(text, !byLine);
  const marker = lastOf(call, "-E -e --eof")?.value;
  if (!marker) return lines;
  if (!isKnown(marker)) return [...lines, [UNKNOWN]];
  const end = lines.findIndex((line) => line.includes(marker));
  const last = lines[end];
  return last ? [...lines.slice(0, end), last.slice(0, last.indexOf(marker))].filter((line) => line.length > 0) : lines;
}

function inGroups<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

function everyStretch(scene: Scene, items: string[]): string[][] {
  spend(scene, items.length ** 3 / 6);
  return items.flatMap((_, from) => items.slice(from).map((_item, at) => items.slice(from, from + at + 1)));
}

/** Each list of items that may be added to the command. */
function batchesOf(call: Call, lines: string[][], limit: Call["flags"][number] | undefined): string[][] {
  const items = lines.flat();
  if (items.length === 0) return call.has("-r --no-run-if-empty") ? [] : [[]];
  const size = Number(limit?.value ?? 1);
  const isCutByLength = call.has("-s --max-chars") || items.join(" ").length > LONGEST_COMMAND;
  if (isCutByLength || !(size >= 1)) return everyStretch(call.scene, items);
  if (!limit) return [items];
  const batches = isOneOf(limit.name, "-n --max-args")
    ? inGroups(items, size)
    : inGroups(lines, size).map((group) => group.flat());
  // A glob or an unknown item stands for any number of them, so a batch may start anywhere.
  const isCounted = items.every((item) => isKnown(item) && !item.includes("*"));
  return isCounted || size === 1 ? batches : [...batches, ...items.map((item) => [item])];
}

function xargsEffects(call: Call): Effect[] {
  const { scene } = call;
  const [program, ...args] = call.operands;
  if (program === undefined) return [];
  const stdin = call.has("-a --arg-file") ? call.stdin : undefined;
  const run = (argv: string[]): Effect[] => runProgram(argv, scene, stdin);
  // `-n 1` alone leaves an earlier `-I` in force.
  const replaces = lastOf(call, "-I -i --replace");
  const flags = call.flags.filter(({ name, value }) => !(replaces && isOneOf(name, "-n --max-args") && value === "1"));
  const mode = lastOf({ ...call, flags }, "-I -i --replace -n --max-args -L -l --max-lines");
  if (mode && mode === replaces) {
    const mark = mode.value ?? "{}";
    return inputLines(call, true)
      .flat()
      .flatMap((item) => {
        const filled = (word: string): string => (isKnown(mark) ? word.split(mark).join(item) : UNKNOWN);
        // Only some xargs replace the mark in the program's name.
        return [...new Set([program, filled(program)])].flatMap((name) => run([name, ...args.map(filled)]));
      });
  }
  const at = args.indexOf(call.value("-J") ?? UNKNOWN);
  return batchesOf(call, inputLines(call, false), mode).flatMap((batch) =>
    run(
      at < 0 || !call.has("-J")
        ? [program, ...args, ...batch]
        : [program, ...args.slice(0, at), ...batch, ...args.slice(at + 1)],
    ),
  );
}

const PLACEHOLDER = /\{[./\d]*\}/g;

function parallelEffects(call: Call): Effect[] {
  const { operands, scene, stdin = UNKNOWN } = call;
  const at = operands.findIndex((word) => word.startsWith(":::"));
  const command = (at < 0 ? operands : operands.slice(0, at)).join(" ");
  const piped = delimitedItems(stdin, call.has("-0 --null") ? undefined : "\n");
  const given = at < 0 ? piped : operands[at] === ":::" ? operands.slice(at + 1) : [UNKNOWN];
  const groups = call.has("-n -N") ? everyStretch(scene, given) : given.map((item) => [item]);
  const template = command.search(PLACEHOLDER) < 0 ? `${command} {}` : command;
  return groups.flatMap((items) =>
    runShell(
      command === "" ? items.join(" ") : template.replace(PLACEHOLDER, () => items.map(quoted).join(" ")),
      scene,
    ),
  );
}

export const xargsCommands: CommandSpec[] = [
  {
    program: "xargs gxargs",
    repeats: true,
    flagsFirst: true,
    listsEveryFlag: true,
    flags: {
      "-I -J -n -L -P -s -d -E -R -S --max-args --max-procs --max-chars --delimiter": "text",
      "-i -e -l --replace --eof --max-lines": "attached",
      "-0 --null -r --no-run-if-empty -t --verbose -x --exit -p --interactive -o --open-tty --show-limits": "switch",
      "-a --arg-file": "read",
    },
    handler: xargsEffects,
    examples: [
      ["find . -name '*.pyc' | xargs rm", "warning"],
      ["find . -name '*.pyc' -print0 | xargs -0 -r rm", "warning"],
      ["grep -rl a src | xargs sed -i s/a/b/", "warning"],
      ["cat list | xargs rm", "dangerous"],
      ["echo 'rm -rf ~/projects' | xargs -0 bash -c", "dangerous", "filesystem.delete"],
      ["echo 'ls,rm -rf src' | xargs -d, -n1 sh -c", "dangerous", "filesystem.delete"],
      ["echo a | xargs --process-slot-var=PATH ls", "dangerous", "shell.opaque"],
    ],
  },
  {
    program: "parallel",
    repeats: true,
    flagsFirst: true,
    listsEveryFlag: true,
    flags: {
      "-j -P --jobs -n -N --halt --timeout --delay --retries": "text",
      "-0 --null -k --keep-order -u --ungroup --line-buffer --lb --tag --bar --eta --progress --will-cite": "switch",
    },
    handler: parallelEffects,
    examples: [
      ["parallel rm -rf ::: dist src", "dangerous"],
      ["parallel -k -j 4 wc -l ::: a b", "safe"],
      ["parallel -S box ls ::: a", "dangerous", "shell.opaque"],
    ],
  },
];
