// JSON allows numbers that JavaScript rounds, such as 64-bit ids. In a tool's arguments such a number is held as
// {"$number": "DIGITS"}, which passes unchanged through every queue, digest and record.

export type JsonPath = readonly string[];

const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
const MAY_ROUND = /[\d.]{16}|\d[eE][+-]?\d{3}/;
const HELD = /\{\s*"\$number":\s*"([\d.eE+-]+)"\s*\}/g;

/** The same text for every spelling of one magnitude. */
function magnitudeOf(literal: string): string {
  const [, whole = "", fraction = "", exponent = "0"] = NUMBER.exec(literal) ?? [];
  const digits = `${whole}${fraction}`.replace(/^0+/, "");
  const length = [...digits].findLastIndex((digit) => digit !== "0") + 1;
  return length === 0 ? "0" : `${digits.slice(0, length)}e${Number(exponent) - fraction.length + digits.length}`;
}

/** Whether reading and writing the number would change its value, or make a whole number a float. */
function wouldChange(literal: string): boolean {
  if (!MAY_ROUND.test(literal) || !NUMBER.test(literal)) return false;
  const written = String(Number(literal));
  return /^-?\d+$/.test(literal) ? written !== literal : magnitudeOf(written) !== magnitudeOf(literal);
}

/** The numbers and colons of valid JSON, other than those in strings. */
function* bareTokens(text: string): Generator<RegExpExecArray> {
  let isInString = false;
  for (const token of text.matchAll(/\\.|"|:|-?\d[\d.eE+-]*/g)) {
    if (token[0] === '"') isInString = !isInString;
    else if (!isInString) yield token;
  }
}

function holdingNumbers(text: string): string {
  let [held, from] = ["", 0];
  for (const { 0: literal, index } of MAY_ROUND.test(text) ? bareTokens(text) : []) {
    if (!wouldChange(literal)) continue;
    held += `${text.slice(from, index)}{"$number":"${literal}"}`;
    from = index + literal.length;
  }
  return from === 0 ? text : held + text.slice(from);
}

export function valueAt(value: unknown, path: JsonPath): unknown {
  return path.reduce(
    (holder, key) => (Object(holder) === holder ? Reflect.get(Object(holder), key) : undefined),
    value,
  );
}

/** Like JSON.parse, but it rounds no number at or under one of the paths. The empty path is the whole value. */
export function parseExactly(text: string, paths: readonly JsonPath[] = [[]]): unknown {
  const plain: unknown = JSON.parse(text);
  const held = paths.some((path) => valueAt(plain, path) !== undefined) ? holdingNumbers(text) : text;
  if (held === text) return plain;
  const exact: unknown = JSON.parse(held);
  for (const path of paths) {
    const key = path.at(-1);
    if (key === undefined) return exact;
    if (valueAt(plain, path) !== undefined)
      Reflect.set(Object(valueAt(plain, path.slice(0, -1))), key, valueAt(exact, path));
  }
  return plain;
}

/** The number as it was written, if the value holds one. */
export function heldNumber(value: unknown): string | undefined {
  const literal = valueAt(value, ["$number"]);
  return typeof literal === "string" && Object.keys(Object(value)).length === 1 && wouldChange(literal)
    ? literal
    : undefined;
}

/** JSON text with each held number written as a number again. */
export function withExactNumbers(json: string): string {
  return json.replace(HELD, (held, literal: string) => (wouldChange(literal) ? literal : held));
}

/** Whether an object in the text has a key twice. Readers disagree on which counts. `value` is from JSON.parse. */
export function repeatsKey(text: string, value: unknown): boolean {
  let unmatched = 0;
  for (const [token] of bareTokens(text)) if (token === ":") unmatched++;
  for (const left = [value]; left.length > 0; ) {
    const next = left.pop();
    if (typeof next !== "object" || next === null) continue;
    const children = Object.values(next);
    if (!Array.isArray(next)) unmatched -= children.length;
    for (const child of children) left.push(child);
  }
  return unmatched > 0;
}
