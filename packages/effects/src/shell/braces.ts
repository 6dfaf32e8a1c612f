import { SOME_WORD } from "../text.ts";

const LONGEST_SEQUENCE = 32;

function sequence(body: string): string[] | undefined {
  const [, from, to, step] = /^(-?\d+|[A-Za-z])\.\.(-?\d+|[A-Za-z])(?:\.\.-?(\d+))?$/.exec(body) ?? [];
  if (from === undefined || to === undefined) return undefined;
  const numeric = /\d/.test(from);
  const [first, last] = numeric ? [Number(from), Number(to)] : [from.charCodeAt(0), to.charCodeAt(0)];
  const stride = (Number(step) || 1) * (last < first ? -1 : 1);
  const length = Math.floor((last - first) / stride) + 1;
  if (numeric && !(length <= LONGEST_SEQUENCE)) return [SOME_WORD];
  const width = /^0\d/.test(from) || /^0\d/.test(to) ? Math.max(from.length, to.length) : 0;
  return Array.from({ length }, (_, at) => first + at * stride).map((value) =>
    numeric ? String(value).padStart(width, "0") : String.fromCharCode(value).replace(/\W/, "_"),
  );
}

/** The source text of each alternative in `{a,b}` or `{1..3}`. */
export function braceAlternatives(text: string): string[] {
  const body = text.slice(1, -1);
  const alternatives: string[] = [];
  let [start, depth, quote] = [0, 0, ""];
  for (let at = 0; at < body.length; at++) {
    const character = body[at];
    if (character === "\\" && quote !== "'") at++;
    else if (quote) quote = character === quote ? "" : quote;
    else if (character === "'" || character === '"' || character === "`") quote = character;
    else if (character === "{" || character === "(") depth++;
    else if (character === "}" || character === ")") depth--;
    else if (character === "," && depth === 0) {
      alternatives.push(body.slice(start, at));
      start = at + 1;
    }
  }
  if (alternatives.length > 0) return [...alternatives, body.slice(start)];
  return sequence(body) ?? [`\\{${body}\\}`];
}
