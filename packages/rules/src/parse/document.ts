import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
} from "yaml";
import type { z } from "zod";
import { HoldpointError, MAX_MESSAGE_NESTING, messageOf } from "#protocol";
import { suggest } from "./suggest.ts";

export type Path = readonly PropertyKey[];

/** Something wrong at a key of a file. */
export interface Fault {
  path: Path;
  message: string;
  /** Points at the key itself, not at its value. */
  atKey?: boolean;
}

export interface Problem {
  line: number;
  column: number;
  message: string;
}

const MOST_PROBLEMS_SHOWN = 20;

/** A policy or test file that cannot be used. Its message has a `file:line:column` line for each problem. */
export class InvalidFileError extends HoldpointError {
  readonly problems: Problem[];

  constructor(fileName: string, problems: Problem[]) {
    const sorted = problems.toSorted((a, b) => a.line - b.line || a.column - b.column);
    const lines = sorted
      .slice(0, MOST_PROBLEMS_SHOWN)
      .map(({ line, column, message }) => `${fileName}:${line}:${column}: ${message}`);
    if (sorted.length > lines.length) lines.push(`…and ${sorted.length - lines.length} more.`);
    super("invalid_request", lines.join("\n"));
    this.problems = sorted;
  }
}

export interface YamlFile {
  value: unknown;
  /** The line on which the value at a path starts. */
  lineOf(path: Path): number;
  refuse(faults: Fault[]): InvalidFileError;
}

/** Where a path leads in the text, or as far along it as the text goes. */
function offsetOf(document: Document | undefined, { path, atKey }: Omit<Fault, "message">): number {
  let node: unknown = document?.contents;
  let offset = isNode(node) ? (node.range?.[0] ?? 0) : 0;
  for (const [depth, step] of path.entries()) {
    if (isAlias(node) && document) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    // One value may stand for a list of one, and then the path has a step that the text lacks.
    if (typeof step === "number" && !isSeq(node)) continue;
    node = isSeq(node) && typeof step === "number" ? node.items[step] : pair?.value;
    const shown =
      pair && (!isScalar(node) || node.value === null || (atKey && depth === path.length - 1)) ? pair.key : node;
    if (isNode(shown)) offset = shown.range?.[0] ?? offset;
  }
  return offset;
}

const SYNTAX_ADVICE: Record<string, string> = {
  DUPLICATE_KEY: "This key is set twice. Keep one.",
  TAB_AS_INDENT: "YAML does not allow tabs as indentation. Use spaces.",
  TAG_RESOLVE_FAILED: "A value that starts with ! needs quotes.",
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation here, and put quotes around a value that holds ": ".',
};

const NOT_UTF8 = "This is not UTF-8 text. Save the file as UTF-8.";
const CURLY_QUOTES = /^[“”„‘’].*[“”‘’]$/s;

/** Mistakes that YAML would read as something else, or refuse without saying where. */
function misreadings(document: Document): [offset: number, message: string][] {
  const found: [number, string][] = [];
  visit(document, {
    Alias(_key, node): void {
      if (!node.resolve(document)) found.push([node.range?.[0] ?? 0, "A value that starts with * needs quotes."]);
    },
    Scalar(key, { value, range, type }): void {
      const at = range?.[0] ?? 0;
      if (String(value).includes("\uFFFD")) found.push([at, NOT_UTF8]);
      if (key === "key" && value === "__proto__") found.push([at, "__proto__ cannot be a key."]);
      if (type === "PLAIN" && CURLY_QUOTES.test(String(value)))
        found.push([at, "Replace these curly quotes with straight ones."]);
    },
  });
  return found;
}

const TOO_DEEP = `This is nested more than ${MAX_MESSAGE_NESTING} levels deep. Flatten it.`;

/** What `Parser.parse` gives, but stopping where the text nests too deeply: all that comes after the parser recurses. */
function* tokensOf(text: string, lines: LineCounter, tooDeep: (offset: number) => Error): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document, and the scalar that is being read.
    if (parser.stack.length > MAX_MESSAGE_NESTING + 2) throw tooDeep(parser.offset);
  }
  yield* parser.end();
}

/** Reads one YAML or JSON document, and keeps its positions for later errors. */
export function readYaml(text: string, fileName: string): YamlFile {
  const lineCounter = new LineCounter();
  const tidy = text
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .replaceAll("\u00A0", " ");
  const refuseAt = (found: [number, string][]): InvalidFileError =>
    new InvalidFileError(
      fileName,
      found.map(([offset, message]) => ({
        line: Math.max(1, lineCounter.linePos(offset).line),
        column: lineCounter.linePos(offset).col,
        message,
      })),
    );
  const tokens = tokensOf(tidy, lineCounter, (offset) => refuseAt([[offset, TOO_DEEP]]));
  const documents = [...new Composer({ merge: true }).compose(tokens)];
  if (tidy.includes("\0")) throw refuseAt([[0, NOT_UTF8]]);
  const foreign = /^(```|\/\/)/m.exec(tidy);
  if (foreign) throw refuseAt([[foreign.index, `Remove this ${foreign[1]} line. A comment starts with #.`]]);
  const [document, second] = documents.filter(({ contents }) => !(isScalar(contents) && contents.value === null));
  const aliases = document ? misreadings(document) : [];
  const syntax = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  // One syntax error causes a train of others, so only the first is worth reading.
  const [first] = syntax.map(({ pos, code, message }): [number, string] => [
    pos[0],
    SYNTAX_ADVICE[code] ?? `${message}.`,
  ]);
  if (first || aliases.length > 0) throw refuseAt(first ? [first, ...aliases.slice(0, 1)] : aliases);
  if (second)
    throw refuseAt([[second.range[0], "A second document starts here. Remove the --- line and merge the two."]]);
  let value: unknown;
  try {
    value = document?.toJS() ?? null;
  } catch (error) {
    throw refuseAt([[0, `${messageOf(error)}.`]]);
  }
  return {
    value,
    lineOf: (path) => lineCounter.linePos(offsetOf(document, { path })).line,
    refuse: (faults) => refuseAt(faults.map((fault) => [offsetOf(document, fault), fault.message])),
  };
}

export function nameOf(path: Path): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .replace(/^\./, "");
}

type Advice = (key: string) => string | undefined;

function faultsOf(issue: z.core.$ZodIssue, misplaced: Advice): Fault[] {
  const { path } = issue;
  const name = nameOf(path) || "This";
  if (issue.code === "unrecognized_keys") {
    // A section's schema gives its own keys as the message. Others give a sentence.
    const known = issue.message.startsWith("Unrecognized") ? undefined : issue.message.split(" ");
    return issue.keys.map((key) => {
      const advice = misplaced(key) ?? (known ? suggest(key, known) : "Remove it.");
      return {
        path: [...path, key],
        atKey: true,
        message: `Unknown key "${key}"${path.length > 0 ? ` in ${name}` : ""}. ${advice}`,
      };
    });
  }
  if (
    issue.input === undefined &&
    (issue.code === "invalid_type" || issue.code === "invalid_value" || issue.code === "invalid_union")
  ) {
    return [{ path, message: `${name} is missing.` }];
  }
  if (issue.code === "invalid_value") {
    const written = typeof issue.input === "string" ? issue.input : JSON.stringify(issue.input);
    const what = issue.input === null ? "has no value" : `cannot be "${written}"`;
    return [{ path, message: `${name} ${what}. ${suggest(written, issue.values.map(String))}` }];
  }
  const message = (issue.code === "invalid_key" ? issue.issues[0] : issue)?.message ?? issue.message;
  return [
    {
      path,
      atKey: issue.code === "invalid_key",
      message: `${name}: ${message.replace(/^Invalid input: /, "").replace(/\.$/, "")}.`,
    },
  ];
}

/** Checks a file's value against a schema. `misplaced` gives advice for a key that is known, but belongs elsewhere. */
export function check<Schema extends z.ZodType>(
  file: YamlFile,
  schema: Schema,
  value: unknown,
  misplaced: Advice = (): undefined => undefined,
): z.output<Schema> {
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw file.refuse(parsed.error.issues.flatMap((issue) => faultsOf(issue, misplaced)));
}
