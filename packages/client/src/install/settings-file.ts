import { lstatSync, mkdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { HoldpointError, messageOf } from "#protocol";
import { ifPresent, isObject, parseObject, writeWhole } from "../state.ts";

/** The editor drops the comments beside an item that it removes, and spoils a list that is on one line. */
function withoutItem(text: string, { children = [] }: Node, index: number): string {
  const commaAfter = (node: Node | undefined): number | undefined => {
    const scanner = createScanner(text, true);
    scanner.setPosition(node ? node.offset + node.length : text.length);
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  };
  const item = children[index];
  if (!item) return text;
  const comma = commaAfter(item) ?? commaAfter(children[index - 1]);
  const start = text.slice(0, item.offset).trimEnd().length;
  // A line comment that comes just before the item needs its line break.
  const offset =
    /\/\/.*$/.test(text.slice(0, start)) && !/^[ \t]*,?[ \t]*\r?\n/.test(text.slice(item.offset + item.length))
      ? item.offset
      : start;
  const edits = [{ offset, length: item.offset + item.length - offset, content: "" }];
  return applyEdits(text, comma === undefined ? edits : [...edits, { offset: comma, length: 1, content: "" }]);
}

/** Where a path leads, even if it is a link to a file that is yet to be made. */
function destinationOf(path: string): string {
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? destinationOf(resolve(realpathSync(dirname(path)), readlinkSync(path))) : path;
}

/** A host's JSON settings. Edits leave the rest of the text alone, comments and layout included. */
export class SettingsFile {
  readonly path: string;
  readonly #saved: string;
  #text: string;

  constructor(path: string) {
    this.path = path;
    this.#saved = this.#read();
    this.#text = this.#saved;
    const errors: ParseError[] = [];
    const value: unknown = parse(this.#text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0]) {
      const line = this.#text.slice(0, errors[0].offset).split("\n").length;
      throw this.refuse(`is not valid JSON (${printParseErrorCode(errors[0].error)} on line ${line})`);
    }
    if (value !== undefined && !isObject(value)) throw this.refuse("does not hold a JSON object");
  }

  get isPlainJson(): boolean {
    return parseObject(this.#text) !== undefined;
  }

  refuse(problem: string): HoldpointError {
    return new HoldpointError(
      "invalid_request",
      `${this.path} ${problem}. Nothing was changed. Correct it and try again.`,
    );
  }

  get(path: JSONPath): unknown {
    const step = (value: unknown, key: string | number): unknown =>
      typeof value === "object" && value !== null ? Reflect.get(value, key) : undefined;
    return path.reduce(step, parse(this.#text));
  }

  /** `undefined` removes the value. */
  set(path: JSONPath, value: unknown): void {
    if (JSON.stringify(this.get(path)) === JSON.stringify(value)) return;
    const indent = /^[ \t]+(?=")/m.exec(this.#text)?.[0] ?? "  ";
    const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length, keepLines: false };
    const text = this.#text.trim() ? this.#text : "{}\n";
    const list = value === undefined && findNodeAtLocation(parseTree(text) as Node, path.slice(0, -1));
    this.#text =
      list && list.type === "array"
        ? withoutItem(text, list, Number(path.at(-1)))
        : applyEdits(text, modify(text, path, value, { formattingOptions }));
    // The editor takes the first of two equal keys, and hosts take the last.
    if (value !== undefined && JSON.stringify(this.get(path)) !== JSON.stringify(value)) {
      throw this.refuse(`sets "${path[0]}" or a key in it twice`);
    }
  }

  /** Whether there was anything to write. A symlink stays one, and the file keeps its mode. */
  save(): boolean {
    if (this.#text === this.#saved) return false;
    if (this.#read() !== this.#saved) throw this.refuse("was changed by another program meanwhile");
    this.#attempt("written", () => {
      const real = destinationOf(this.path);
      mkdirSync(dirname(real), { recursive: true });
      writeWhole(real, this.#text, { mode: statSync(real, { throwIfNoEntry: false })?.mode ?? 0o644, flush: true });
    });
    return true;
  }

  #attempt<Value>(done: string, work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      throw this.refuse(`cannot be ${done} (${messageOf(error)})`);
    }
  }

  /** Drops a byte order mark, which not every host can read. */
  #read(): string {
    const bytes = this.#attempt("read", () => ifPresent(() => readFileSync(this.path)));
    try {
      return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    } catch {
      throw this.refuse("is not saved as UTF-8");
    }
  }
}
