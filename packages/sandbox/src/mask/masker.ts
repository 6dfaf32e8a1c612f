/** A secret's value, and the text that stands in its place. */
export interface Hidden {
  value: string;
  placeholder: string;
}

/** Bytes, one character each, so that output which is not text passes unharmed. */
type Bytes = string;

const toBytes = (text: string): Bytes => Buffer.from(text).toString("latin1");
const pairAt = (text: Bytes, at: number): number => (text.charCodeAt(at) << 8) | text.charCodeAt(at + 1);

/** Programs cut long lines short, and print a key's start. That is hidden too, and sooner where it cannot be a word. */
function isTelling(spelling: Bytes, matched: number): boolean {
  if (matched === spelling.length) return true;
  if (matched < 8) return false;
  return /\d/.test(spelling.slice(0, matched))
    ? 3 * matched >= spelling.length
    : matched >= 16 && 2 * matched >= spelling.length;
}
/** Output that may begin a secret is held back. After a pause this much is shown, so that a prompt is not kept waiting. */
const HARMLESS_START = 3;
const SHORTEST_ENCODED = 6;
/** What a program may put in the middle of a word: a line break where it wraps, or a colour. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours start with the escape character.
const FILLER = /\r?\n|\x1b\[[\d;]{0,24}[mK]/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours start with the escape character.
const UNFINISHED_FILLER = /(?:\r|\x1b(?:\[[\d;]{0,24})?)$/y;
const MOST_FILLERS_IN_A_ROW = 4;

/** The characters of a base64 text that depend on the value alone, for each of the three places where it can start. */
function inBase64(value: Buffer): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const encoded = Buffer.concat([Buffer.alloc(offset), value]).toString("base64");
    const inner = encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + value.length) * 4) / 3));
    const forms = offset === 0 ? [inner, encoded.replace(/=+$/, "")] : [inner];
    return forms.flatMap((form) => [form, form.replaceAll("+", "-").replaceAll("/", "_"), encodeURIComponent(form)]);
  });
}

function spellings(value: string): Bytes[] {
  const inUrl = encodeURIComponent(Buffer.from(value).toString());
  const strictly = inUrl.replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  const inUrls = [inUrl, strictly].flatMap((form) => [
    form,
    form.replaceAll("%20", "+"),
    form.replaceAll("%2F", "/"),
    form.replace(/%\w\w/g, (code) => code.toLowerCase()),
  ]);
  const encoded = inBase64(Buffer.from(value)).filter((form) => form.length >= SHORTEST_ENCODED);
  const quoted = JSON.stringify(value).slice(1, -1);
  return [...new Set([value, quoted, quoted.replaceAll("/", "\\/"), ...inUrls, ...encoded])].map(toBytes);
}

/** How far `text` follows `spelling` from `from`. `isOpen` when the text ends first. */
function follow(
  text: Bytes,
  from: number,
  spelling: Bytes,
  skipsFillers: boolean,
): { end: number; matched: number; isOpen: boolean } {
  let [at, end, matched, fillers] = [from, from, 0, 0];
  while (matched < spelling.length && at < text.length) {
    FILLER.lastIndex = UNFINISHED_FILLER.lastIndex = at;
    if (text[at] === spelling[matched]) [end, at, matched, fillers] = [at + 1, at + 1, matched + 1, 0];
    else if (!skipsFillers) return { end, matched, isOpen: false };
    else if (fillers++ < MOST_FILLERS_IN_A_ROW && FILLER.test(text)) at = FILLER.lastIndex;
    else return { end, matched, isOpen: UNFINISHED_FILLER.test(text) };
  }
  return { end, matched, isOpen: matched < spelling.length };
}

/** `hide` also takes a telling start of a value. `swap` takes only whole ones, and `find` leaves the text as it is. */
type Mode = "hide" | "swap" | "find";

/** Replaces secrets' values in one stream of output, even where they straddle two chunks. */
export class Masker {
  /** The placeholders of the secrets that have turned up. */
  readonly found = new Set<string>();
  readonly #mode: Mode;
  readonly #known = new Set<string>();
  /** Each spelling with its placeholder, by its first byte. */
  readonly #byStart = new Map<number, [spelling: Bytes, placeholder: Bytes][]>();
  /** Which two bytes can begin a secret. */
  readonly #mayBegin = new Uint8Array(1 << 16);
  #held: Bytes = "";
  /** How much of what is held has been shown after a pause. */
  #shown = 0;

  constructor(secrets: Hidden[] = [], mode: Mode = "hide") {
    this.#mode = mode;
    this.learn(secrets);
  }

  learn(secrets: Hidden[]): void {
    for (const { value, placeholder } of secrets) {
      if (!value || this.#known.has(value)) continue;
      this.#known.add(value);
      for (const spelling of spellings(value)) {
        const first = spelling.charCodeAt(0);
        this.#byStart.set(first, [...(this.#byStart.get(first) ?? []), [spelling, toBytes(placeholder)]]);
        // The second byte may be a filler's, or yet to come.
        for (const second of [spelling.charCodeAt(1), 0, 0x0a, 0x0d, 0x1b]) this.#mayBegin[(first << 8) | second] = 1;
        if (spelling.length === 1) this.#mayBegin.fill(1, first << 8, (first + 1) << 8);
      }
    }
  }

  /** Returns what can be shown now. */
  push(chunk: Buffer): Buffer {
    return this.#known.size === 0 ? chunk : this.#mask(this.#held + chunk.toString("latin1"), false);
  }

  pause(): Buffer {
    const telling = this.#held.replace(/[\r\n]+$/, "");
    if (telling.length > HARMLESS_START) return Buffer.alloc(0);
    const unshown = this.#held.slice(this.#shown);
    this.#shown = this.#held.length;
    return Buffer.from(unshown, "latin1");
  }

  end(): Buffer {
    return this.#mask(this.#held, true);
  }

  /** For a text that is at hand whole. */
  hide(text: string): string {
    if (this.#known.size === 0) return text;
    const bytes = Buffer.from(text);
    const masked = Buffer.concat([this.push(bytes), this.end()]);
    return masked.equals(bytes) ? text : masked.toString();
  }

  #mask(text: Bytes, isLast: boolean): Buffer {
    let [result, copied, at] = ["", this.#shown, 0];
    search: for (; at < text.length; at++) {
      if (this.#mayBegin[pairAt(text, at)] === 0) continue;
      let best: { end: number; placeholder: Bytes } | undefined;
      for (const [spelling, placeholder] of this.#byStart.get(text.charCodeAt(at)) ?? []) {
        const { end, matched, isOpen } = follow(text, at, spelling, this.#mode !== "swap");
        if (isOpen && !isLast) break search;
        const counts = this.#mode === "hide" ? isTelling(spelling, matched) : matched === spelling.length;
        if (counts && end > (best?.end ?? 0)) best = { end, placeholder };
      }
      if (!best) continue;
      this.found.add(Buffer.from(best.placeholder, "latin1").toString());
      if (this.#mode === "find") continue;
      result += text.slice(copied, Math.max(at, copied)) + best.placeholder;
      copied = Math.max(copied, best.end);
      at = best.end - 1;
    }
    [this.#held, this.#shown] = [text.slice(at), Math.max(copied - at, 0)];
    return Buffer.from(result + text.slice(copied, Math.max(at, copied)), "latin1");
  }
}
