// Takes JSON from a stream without holding more of it than a limit allows.
import { HoldpointError } from "./errors.ts";
import { MAX_MESSAGE_NESTING, sizeInWords } from "./limits.ts";
import { measureJson, Outline } from "./outline.ts";

const NEWLINE = 0x0a;
/** A sender that finds its pipe closed may not read the refusal, so the excess is read too, unless it never ends. */
const MOST_DRAINED_BYTES = 1024 ** 3;

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface Limit {
  bytes: number;
  /** Names the text in errors. */
  what: string;
  nesting?: number;
  values?: number;
}

export interface Taken {
  /** With `excess`, only the text's outline. */
  text: string;
  /** Says which limit it is over. */
  excess?: HoldpointError;
}

export function tooLarge(what: string, bytes: number): HoldpointError {
  const cause = `The ${what} is too large: the limit is ${sizeInWords(bytes)}.`;
  return new HoldpointError("too_large", `${cause} Send it in smaller parts.`);
}

export function tooDeep(what: string, levels: number): HoldpointError {
  return new HoldpointError("too_deep", `The ${what} is nested more than ${levels} levels deep. Flatten it.`);
}

/** One text, gathered from its pieces. */
export class BoundedText {
  readonly #limit: Limit;
  readonly #pieces: Uint8Array[] = [];
  #outline?: Outline;
  size = 0;

  constructor(limit: Limit) {
    this.#limit = limit;
  }

  add(piece: Uint8Array): void {
    this.size += piece.length;
    this.#pieces.push(piece);
    if (this.size > this.#limit.bytes) this.#outlined();
  }

  end(): Taken {
    const { bytes, what, nesting = MAX_MESSAGE_NESTING, values = Number.POSITIVE_INFINITY } = this.#limit;
    if (this.#outline) return { text: this.#outline.text, excess: tooLarge(what, bytes) };
    const text = Buffer.concat(this.#pieces).toString();
    const found = measureJson(text);
    if (found.levels > nesting) return { text: this.#outlined().text, excess: tooDeep(what, nesting) };
    if (found.values <= values) return { text };
    const message = `The ${what} has more than ${values} values. Send it in smaller parts.`;
    return { text: this.#outlined().text, excess: new HoldpointError("too_large", message) };
  }

  #outlined(): Outline {
    this.#outline ??= new Outline();
    for (const piece of this.#pieces.splice(0)) this.#outline.add(piece);
    return this.#outline;
  }
}

export async function takeWhole(chunks: Chunks, limit: Limit): Promise<Taken> {
  const whole = new BoundedText(limit);
  for await (const chunk of chunks) {
    whole.add(chunk);
    if (whole.size > MOST_DRAINED_BYTES) break;
  }
  return whole.end();
}

/** Splits at line feeds alone. Later versions of readline also split at U+2028, which JSON may hold. */
export class BoundedLines {
  readonly #limit: Limit;
  #line: BoundedText;

  constructor(limit: Limit) {
    this.#limit = limit;
    this.#line = new BoundedText(limit);
  }

  /** The lines that end in this chunk. */
  *add(chunk: Uint8Array): Generator<Taken> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#line.add(chunk.subarray(start, end));
      yield this.#line.end();
      [this.#line, start] = [new BoundedText(this.#limit), end + 1];
    }
    this.#line.add(chunk.subarray(start));
  }

  /** A last line that has no line feed. */
  *end(): Generator<Taken> {
    if (this.#line.size > 0) yield this.#line.end();
  }
}

export async function* takeLines(chunks: Chunks, limit: Limit): AsyncGenerator<Taken> {
  const lines = new BoundedLines(limit);
  for await (const chunk of chunks) yield* lines.add(chunk);
  yield* lines.end();
}
