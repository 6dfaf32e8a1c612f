import { ANY_HINT, leadInsFor } from "./lead-ins.ts";
import { evaluatesText, mayRun, quotedPositions, variablesRun } from "./runnable.ts";
import { HINT_OF_SECRET, namesSecret } from "./secret-names.ts";
import { LONG_RUN, TOKEN_SHAPE } from "./token-shapes.ts";

export type Span = [start: number, end: number];

const BARE_VALUE = /(?:[^\s"'`;&|<>()\\$,{}[\]]|,(?=\w)|\$(?=[\d$]))+/y;
const QUOTED_VALUE = /(?:[^\n\r"'`;&|<>()\\$]|\$(?![({]))+/y;
const LITERAL_VALUE = /(?:[^\s"'`\\$/]|\$(?![({])|\/(?!\*))+(?=\\?["'])/y;
const NOT_A_VALUE = /^(?:true|false|null|none|nil|undefined|yes|no|string|str|\[REDACTED\]|\{\{.*|%s)$/i;
const LONGEST_LITERAL = 256;

const SCHEME = /(?:Bearer|Basic|Token|Digest|Bot|ApiKey|Negotiate)[ \t]+/iy;
const NAMED = /(?<![\w.-])([\w.-]+)(?:\\?["']\]?)?(?:[ \t]{1,8}(?:=>?|:=)[ \t]{0,8}|=>[ \t]?|=|:[ \t]{0,8})(?![=:])/g;
const FLAG = /(?<![\w-])--?([A-Za-z][\w-]*)[ \t]+/g;

const URL_PASSWORD = /(?<=:\/\/[^\s/:@"'`]{0,128}:)(?:[^\s/"'`;&|<>()\\$]|\$(?![({A-Z_])){1,256}(?=@)/g;
const URL_TOKEN = /(?<=https?:\/\/)[\w-]{24,256}(?=@)/g;
const COOKIES = /\bCookie:[ \t]?((?:[\w.-]{1,64}=[\w%.+/=:-]+(?:; ?)?)+)/gi;
const KEY_HEADER = /-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----/g;
const KEY_LINE = /(?:\s|\\{1,2}[nr])*(?:(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]*|([A-Za-z\d+/=]+))/y;

/** All the first looks that `findSecrets` takes, in one pass. */
const ANY_SIGN = new RegExp([HINT_OF_SECRET.source, ANY_HINT.source, LONG_RUN.source, "://"].join("|"), "i");

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}

/** As `matchAll`, without its copy of the pattern, which costs more than the search of a short text. */
function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) matches.push(match);
  return matches;
}

/** Finds the secret values in one text. What it learns about the whole text, it learns at most once. */
class Finder {
  readonly spans: Span[] = [];
  readonly #text: string;
  #quoted: Uint8Array | undefined;
  #variablesRun: Set<string> | undefined;

  constructor(text: string) {
    this.#text = text;
  }

  /** Hides the value that starts here, and says where to search on. */
  value(from: number): number {
    const opening = matchAt(/\\?["']/y, this.#text, from);
    const afterQuote = from + opening.length;
    const start = afterQuote + matchAt(SCHEME, this.#text, afterQuote).length;
    const value = opening ? this.#quotedValue(start) : matchAt(BARE_VALUE, this.#text, start);
    const end = start + value.length;
    const isCode = !opening && (/[([]/.test(this.#text.charAt(end)) || /^(?:process\.env|os|self|this)\./.test(value));
    if (value.trim() && !isCode && !NOT_A_VALUE.test(value) && !value.split(/[ \t]+/).some(mayRun)) {
      this.spans.push([start, end]);
    }
    return end;
  }

  isRun(variable: string): boolean {
    this.#variablesRun ??= variablesRun(this.#text);
    return this.#variablesRun.has(variable);
  }

  #quotedValue(start: number): string {
    const plain = matchAt(QUOTED_VALUE, this.#text, start);
    const literal = matchAt(LITERAL_VALUE, this.#text.slice(start, start + LONGEST_LITERAL), 0);
    if (literal.length > plain.length && this.#isInert(start, literal)) return literal;
    // Without its closing quote, the opening one may really have closed something else.
    const isClosed = matchAt(/\\?["']/y, this.#text, start + plain.length) !== "";
    return isClosed ? plain : matchAt(BARE_VALUE, this.#text, start);
  }

  #isInert(start: number, literal: string): boolean {
    this.#quoted ??= evaluatesText(this.#text) ? new Uint8Array() : quotedPositions(this.#text);
    return this.#quoted[start] === 1 && !literal.split(/[;&|()<>]/).some(mayRun);
  }
}

function findValues(text: string, hasHint: boolean, leadIns: RegExp[]): Span[] {
  const finder = new Finder(text);
  const after = (pattern: RegExp, accepts: (name: string) => boolean): void => {
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      if (accepts(match[1] ?? "")) pattern.lastIndex = finder.value(pattern.lastIndex);
    }
  };
  if (hasHint) {
    after(NAMED, (name) => namesSecret(name) && !finder.isRun(name));
    after(FLAG, namesSecret);
  }
  for (const leadIn of leadIns) after(leadIn, () => true);
  return finder.spans;
}

function findKeyLines(text: string): Span[] {
  const spans: Span[] = [];
  for (const header of matchesOf(KEY_HEADER, text)) {
    KEY_LINE.lastIndex = header.index + header[0].length;
    for (let match = KEY_LINE.exec(text); match; match = KEY_LINE.exec(text)) {
      const line = match[1];
      if (line === undefined) continue;
      if (mayRun(line) || /^[a-z]+$/.test(line)) break;
      spans.push([KEY_LINE.lastIndex - line.length, KEY_LINE.lastIndex]);
    }
  }
  return spans;
}

function findCookies(text: string): Span[] {
  const spans: Span[] = [];
  for (const header of matchesOf(COOKIES, text)) {
    for (const { index, 0: value } of header[0].matchAll(/(?<==)[^;]+/g)) {
      if (!mayRun(value)) spans.push([header.index + index, header.index + index + value.length]);
    }
  }
  return spans;
}

function findShapes(shape: RegExp, text: string): Span[] {
  return matchesOf(shape, text).map((match) => [match.index, match.index + match[0].length]);
}

/** Where the secrets in a text are, in no order and perhaps overlapping. */
export function findSecrets(text: string): Span[] {
  if (!ANY_SIGN.test(text)) return [];
  const hasHint = HINT_OF_SECRET.test(text);
  const leadIns = leadInsFor(text);
  let spans = hasHint || leadIns.length > 0 ? findValues(text, hasHint, leadIns) : [];
  if (LONG_RUN.test(text)) spans = spans.concat(findShapes(TOKEN_SHAPE, text));
  if (text.includes("://")) spans = spans.concat(findShapes(URL_PASSWORD, text), findShapes(URL_TOKEN, text));
  // "Key" and "cookie" are hints.
  return hasHint ? spans.concat(findKeyLines(text), findCookies(text)) : spans;
}
