// Notes which files an action reads as instructions, and marks its effects with a digest of them.
import { canonicalJson, type Effect, type InstructionFormat, isWithin, sha256, UNBOUND } from "#protocol";
import { type Instructed, type InstructionSpec, instructionSpecs } from "../commands/instructions.ts";
import { INSTRUCTION_USES, type Scene, spend } from "../scene.ts";
import { isFlag } from "../spec/arguments.ts";
import { isKnown, isOneOf, UNKNOWN, wordsOf } from "../text.ts";
import { isStream } from "./knowledge.ts";
import { inFolder, joinPath, normalise } from "./paths.ts";

/** A file that a command names, or that a word in it may name. */
interface Named {
  path: string;
  format: InstructionFormat;
  isGuess?: boolean;
}

const INSTRUCTION_FILE =
  /^(?:-[\w-]+=)?([^-=:][^=:\n]*\.(?:ya?ml|json|toml|hcl|nomad|tfvars|bicep|c?js|lua|graphql|xml|sql|cql))$/i;
/** As in `-d @body`, `-F part=@body`, `-d@body` and `--policy file://body`. */
const FILE_VALUE = /^(?:-[a-zA-Z]|[\w.[\]-]+:?=|[\w.[\]-]+=[\w.[\]-]+=)?(?:@|fileb?:\/\/)([^;\s]+)/;
/** A program, subcommand or flag, and not a file's name. */
const HANDLES_SECRETS =
  /^-{0,2}[\w-]{0,30}(?:secret|vault|passw|credential|sops|doppler|ssm|login)[\w:-]{0,30}(?:=|$)/i;
/** How SQL clients are told to run a file. */
const SQL_INCLUDE = /(?:^|[\n;])[ \t]*(?:\\(?:ir?|include\w*|\.)|source|\.read)[ \t]+['"]?([^\s;'"]+)/gi;

export function noteFile(scene: Scene, use: "read" | "changed", path: string): void {
  if (scene.elsewhere !== undefined || !isKnown(path)) return;
  scene.reading.inputs[use].add(use === "read" ? `${path}#${path.endsWith(".sql") ? "sql" : "file"}` : path);
}

/** Reads the words themselves, so that it needs no list of a program's other flags. A value too many is harmless. */
function valuesOf(args: readonly string[], flags = ""): string[] {
  return args.flatMap((word, at) => {
    if (!isFlag(word)) return [];
    return [...wordsOf(flags)].flatMap((flag) => {
      if (word.startsWith(`${flag}=`)) return word.slice(flag.length + 1);
      const endsCluster = flag.length === 2 && /^-[a-zA-Z1]{2,5}$/.test(word) && word.endsWith(flag.charAt(1));
      if (word === flag || endsCluster) return args[at + 1] ?? [];
      return flag.length === 2 && word.startsWith(flag) ? word.slice(2) : [];
    });
  });
}

function namedBy({ format, flags, operands, otherwise, under }: Instructed, args: readonly string[]): Named[] {
  const start = under === undefined ? 0 : args.findIndex((word) => isOneOf(word, under)) + 1;
  if (under !== undefined && start === 0) return [];
  const given = valuesOf(args, flags).flatMap((list) => list.split(",").map((path) => path.replace(/^[\w.-]+=/, "")));
  const words = operands
    ? args.slice(start).filter((word) => !isFlag(word) && isKnown(word) && !word.includes("="))
    : [];
  // `-f` is also a switch, as in `docker compose rm -f web`.
  const usual = otherwise !== undefined && !given.some((path) => /[./]/.test(path)) ? [otherwise] : [];
  return [
    ...given.filter((path) => path !== "-").map((path) => ({ path, format })),
    ...[...words, ...usual].map((path) => ({ path, format, isGuess: true })),
  ];
}

/** For any program that changes something remote: request bodies, and files of the kinds that hold instructions. */
function guessed(scene: Scene, words: readonly string[], own: readonly Effect[]): Named[] {
  // What is only copied, or written, is data.
  const isData = (path: string): boolean =>
    own.some(
      ({ kind, target, why }) =>
        (kind === "filesystem.write" || why.startsWith("sends ")) && pathsOf(scene, path).includes(target),
    );
  const runsSql = own.some(({ kind }) => kind.startsWith("database.") || kind === "shell.opaque");
  return words.flatMap((word): Named[] => {
    const included = runsSql ? [...word.matchAll(SQL_INCLUDE)].map(([, path = ""]) => path) : [];
    if (included.length > 0) return included.map((path) => ({ path, format: "sql", isGuess: true }));
    if (word.length > 1024) return [];
    const [value, file] = [FILE_VALUE.exec(word)?.[1], INSTRUCTION_FILE.exec(word)?.[1]];
    const path = value ?? (file !== undefined && isKnown(file) && !isData(file) ? file : "-");
    return path === "-" ? [] : [{ path, format: path.endsWith(".sql") ? "sql" : "file", isGuess: true }];
  });
}

function pathsOf(scene: Scene, path: string): string[] {
  return scene.cwds.map((cwd) => normalise(joinPath(scene, cwd, path)));
}

let byProgram: Map<string, InstructionSpec> | undefined;

function specOf(program: string): InstructionSpec | undefined {
  byProgram ??= new Map(instructionSpecs.flatMap((spec) => spec.program.split(" ").map((name) => [name, spec])));
  return byProgram.get(program);
}

/** Whether an effect is a change beyond this machine, or may be one. */
function actsFar({ kind, scope, risk }: Effect): boolean {
  if (risk === "safe" || (kind === "shell.network" && risk !== "dangerous")) return false;
  return scope === "remote" || kind === "shell.opaque";
}

interface Taken {
  sources: Set<string>;
  /** What else tells these instructions from others. */
  marks: string[];
  /** Some of them cannot be seen before it runs. */
  isUnbound?: boolean;
  /** Some of them are made by the action, from whatever it has read. */
  isDerived?: boolean;
  /** The program stores or handles secrets, so its files may be their values. */
  isSecret?: boolean;
}

function locate(scene: Scene, named: Named[], taken: Taken): void {
  if (scene.elsewhere !== undefined) return;
  const { inputs, written } = scene.reading;
  for (const { path: given, format, isGuess } of named) {
    if (!isGuess) taken.marks.push(given);
    for (const path of pathsOf(scene, given)) {
      spend(scene, 4 + inputs.changed.size);
      if (!isKnown(path) || path.length > 4096 || given.includes("://") || isStream(path)) {
        taken.isUnbound ||= !isGuess && path !== "/dev/stdin";
        taken.isDerived ||= !isGuess;
        continue;
      }
      taken.sources.add(`${path}#${format}`);
      const makes = (changed: string): boolean =>
        given === "." ? false : isWithin(changed, path) || isWithin(path, changed);
      const makesMember =
        format === "terraform" && [...inputs.changed].some((changed) => /\.tf(?:vars)?$/.test(changed));
      taken.isDerived ||= written.has(path) || makesMember || [...inputs.changed].some(makes);
    }
  }
}

/** `from` is how many sources had been taken before the program began: those of what it starts count for it too. */
function mark(scene: Scene, effects: Effect[], taken: Taken, from: number): Effect[] {
  const { inputs, requests, moved } = scene.reading;
  const { sources, marks, isDerived } = taken;
  if (isDerived) {
    for (const source of [...inputs.taken, ...inputs.read]) sources.add(source);
    for (const path of moved.values()) if (isKnown(path)) sources.add(`${path}#file`);
    marks.push(canonicalJson(inputs.action ?? {}));
  }
  for (const source of inputs.taken.splice(from)) sources.add(source);
  const isRisky = effects.some((made) => made.risk === "dangerous" || actsFar(made));
  for (const source of sources) {
    inputs.taken.push(source);
    const uses = [requests?.instructions.get(source), taken.isSecret ? "secret" : isRisky ? "risky" : "everyday"];
    requests?.instructions.set(source, INSTRUCTION_USES.findLast((use) => uses.includes(use)) ?? "secret");
  }
  const files = [...sources].flatMap((source) => scene.facts.instructions?.[source] ?? []);
  const isUnbound = taken.isUnbound || files.some(({ digest }) => digest === UNBOUND);
  spend(scene, sources.size + (marks.join().length >> 8));
  if (files.length + marks.length === 0 && !isUnbound) return effects;
  const own = sha256(JSON.stringify([marks, files.map(({ path, digest }) => [path, digest])]));
  return effects.map((made) => {
    if (made.risk === "safe") return made;
    const prefix = isUnbound || made.instructions?.startsWith(UNBOUND) ? `${UNBOUND}:` : "";
    return { ...made, instructions: prefix + sha256(own + (made.instructions ?? "")).slice(0, 32) };
  });
}

/** The effects of running a file of code, marked with its digest. */
export function boundToScript(scene: Scene, file: string, run: () => Effect[]): Effect[] {
  const from = scene.reading.inputs.taken.length;
  const effects = run();
  const taken: Taken = { sources: new Set(), marks: [] };
  locate(scene, [{ path: file, format: "script", isGuess: true }], taken);
  return mark(scene, effects, taken, from);
}

/** The effects of one run of a program, marked with the digest of the instructions that it takes. */
export function boundToInstructions(
  outer: Scene,
  argv: readonly string[],
  stdin: string | undefined,
  run: () => Effect[],
): Effect[] {
  const { inputs } = outer.reading;
  const from = inputs.taken.length;
  const effects = run();
  const spec = specOf(argv[0] ?? "");
  if (!spec && effects.every(({ risk }) => risk === "safe")) return effects;
  const args = argv.slice(1);
  const own = effects.filter((made) => made.program === undefined);
  const isFar = own.some(actsFar);
  // As in `rm $(cat list)`, where a file says what it acts on.
  const isBlind = own.some(({ risk, target }) => risk === "dangerous" && target === "unknown");
  if (!spec && !isFar && !isBlind) return effects;
  const scene = valuesOf(args, spec?.cwd).reduce(inFolder, outer);
  const runsCode = own.some(({ kind }) => kind === "shell.run");
  const named = spec?.reads.flatMap((read) => (read.runsCode && !runsCode ? [] : namedBy(read, args))) ?? [];
  const isSecret = argv.some((word) => HANDLES_SECRETS.test(word));
  const taken: Taken = { sources: new Set(), marks: [], isSecret };
  locate(scene, isFar ? [...named, ...guessed(scene, [...args, stdin ?? ""], own)] : named, taken);
  if (own.every(({ risk }) => risk === "safe")) {
    for (const source of taken.sources) inputs.read.add(source);
    return effects;
  }
  if (isFar && stdin) {
    taken.marks.push(stdin);
    taken.isDerived ||= stdin.includes(UNKNOWN);
    // What no file gave it was downloaded, or printed by a program.
    taken.isUnbound ||=
      stdin.includes(UNKNOWN) && (stdin.includes(`${UNKNOWN}fetched`) || inputs.read.size + from === 0);
  }
  taken.isDerived ||= (isFar || isBlind) && inputs.read.size > 0 && !args.every(isKnown);
  return mark(scene, effects, taken, from);
}
