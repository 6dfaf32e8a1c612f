import { mkdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { HoldpointError } from "#protocol";
import { ifPresent, isObject, parseObject, writeWhole } from "../state.ts";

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
    const list = this.get(path.slice(0, -1));
    if (value === undefined && Array.isArray(list)) {
      // The editor leaves a stray character when it removes the last item of a list that is on one line.
      this.set(path.slice(0, -1), list.toSpliced(Number(path.at(-1)), 1));
      return;
    }
    const indent = /^[ \t]+(?=")/m.exec(this.#text)?.[0] ?? "  ";
    const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length, keepLines: false };
    const text = this.#text.trim() ? this.#text : "{}\n";
    this.#text = applyEdits(text, modify(text, path, value, { formattingOptions }));
    // The editor takes the first of two equal keys, and hosts take the last.
    if (value !== undefined && JSON.stringify(this.get(path)) !== JSON.stringify(value)) {
      throw this.refuse(`sets "${path[0]}" or a key in it twice`);
    }
  }

  /** Whether there was anything to write. A symlink stays one, and the file keeps its mode. */
  save(): boolean {
    if (this.#text === this.#saved) return false;
    if (this.#read() !== this.#saved) throw this.refuse("was changed by another program meanwhile");
    const real = ifPresent(() => realpathSync(this.path)) ?? this.path;
    mkdirSync(dirname(real), { recursive: true });
    writeWhole(real, this.#text, { mode: statSync(real, { throwIfNoEntry: false })?.mode ?? 0o644, flush: true });
    return true;
  }

  /** Drops a byte order mark, which not every host can read. */
  #read(): string {
    const bytes = ifPresent(() => readFileSync(this.path));
    try {
      return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    } catch {
      throw this.refuse("is not saved as UTF-8");
    }
  }
}
