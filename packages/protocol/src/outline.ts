const [QUOTE, BACKSLASH, COMMA, SPACE] = [0x22, 0x5c, 0x2c, 0x20];

const opens = (code: number): boolean => code === 0x5b || code === 0x7b;
const closes = (code: number): boolean => code === 0x5d || code === 0x7d;

/** What stands in an outline for a long string. No part of one is kept, since half a secret could not be masked. */
export const LEFT_OUT = "[left out by Holdpoint]";

const MOST = { stringBytes: 16 * 1024, members: 64, depth: 32, bytes: 4 * 1024 * 1024 };
/** Past these bytes it keeps only short strings and the two top levels, where a message says what it is. */
const SPARING = { after: 256 * 1024, stringBytes: 256, depth: 2 };

/** How deep JSON text nests, and about how many values it has. It is asked before parsing, which takes memory for each. */
export function measureJson(text: string): { levels: number; values: number } {
  let [depth, levels, values, isInString] = [0, 0, 1, false];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) isInString = !isInString;
    else if (isInString) at += Number(code === BACKSLASH);
    else if (closes(code)) depth--;
    else if (code === COMMA) values++;
    else if (opens(code)) {
      values++;
      levels = Math.max(levels, ++depth);
    }
  }
  return { levels, values };
}

/**
 * The shape of a JSON text of any size, in bounded memory: it has no long strings, no late members and no deep levels.
 * It tells whom to answer, and how, when a message is refused. It is never judged in the message's place.
 */
export class Outline {
  readonly #kept = Buffer.allocUnsafe(MOST.bytes);
  #size = 0;
  /** How many members each open list or object has had. */
  readonly #members: number[] = [];
  /** How many brackets must close before anything is kept again. */
  #skipped = 0;
  #isInString = false;
  #isEscaped = false;
  #stringStart = 0;
  /** How many more bytes of this string may be kept. Below 0, it is left out. */
  #stringRoom = 0;

  add(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at++) {
      const code = bytes[at] as number;
      if (this.#isInString) this.#inString(code);
      else if (code === QUOTE) this.#startString();
      else if (code > SPACE) this.#outsideString(code);
    }
  }

  /** Not JSON where the text was not, or was cut off. */
  get text(): string {
    return this.#kept.toString("utf8", 0, this.#size);
  }

  #keep(code: number): void {
    if (this.#size < MOST.bytes) this.#kept[this.#size++] = code;
  }

  #startString(): void {
    this.#isInString = true;
    this.#stringRoom = this.#skipped > 0 ? -1 : (this.#size > SPARING.after ? SPARING : MOST).stringBytes;
    if (this.#skipped === 0) this.#keep(QUOTE);
    this.#stringStart = this.#size;
  }

  #inString(code: number): void {
    if (code !== QUOTE || this.#isEscaped) {
      this.#isEscaped = code === BACKSLASH && !this.#isEscaped;
      if (this.#stringRoom >= 0 && --this.#stringRoom >= 0) this.#keep(code);
      return;
    }
    this.#isInString = false;
    if (this.#skipped > 0) return;
    if (this.#stringRoom < 0) this.#size = this.#stringStart + this.#kept.write(LEFT_OUT, this.#stringStart);
    this.#keep(QUOTE);
  }

  #outsideString(code: number): void {
    if (this.#skipped > 0) {
      this.#skipped += Number(opens(code)) - Number(closes(code));
      if (this.#skipped > 0) return;
    }
    if (code === COMMA && !this.#takesMember()) {
      this.#skipped = 1;
      return;
    }
    this.#keep(code);
    if (closes(code)) this.#members.pop();
    if (opens(code) && this.#members.push(1) >= MOST.depth) this.#skipped = 1;
  }

  #takesMember(): boolean {
    const members = (this.#members.pop() ?? 0) + 1;
    const depth = this.#members.push(members);
    return members <= MOST.members && (this.#size <= SPARING.after || depth <= SPARING.depth);
  }
}
