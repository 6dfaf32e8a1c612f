import type { SqlDialect } from "#protocol";

/**
 * Cuts a script where the server or its client would. Parser libraries get exactly this wrong
 * (MySQL's executable comments, `1--1`), and none knows a client's own commands.
 */
export interface Token {
  type: "word" | "string" | "name" | "parameter" | "symbol";
  text: string;
}
export type Piece = { tokens: Token[]; source: string } | { meta: string } | { misread: string };

type Lexeme = Token["type"] | "space" | "comment" | "misread";
type Lexicon = [Lexeme, RegExp][];

const quoted = (quote: string): RegExp => new RegExp(`(?:${quote}[^${quote}]*${quote})+`, "y");
const escaped = (quote: string, prefix = ""): RegExp =>
  new RegExp(`${prefix}(?:${quote}[^${quote}\\\\]*(?:\\\\[^][^${quote}\\\\]*)*${quote})+`, "y");
const DOLLAR_QUOTED = /(\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$)[\s\S]*?(?:\1|$)/y;

const COMMON: Lexicon = [
  ["word", /(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?![\w$])|[\w\u0080-\uffff][\w$\u0080-\uffff]*/iy],
  ["misread", /['"`]|\/\*/y],
  ["symbol", /->>?|<=>|[<>!=:]=|<>|::|\|\||&&|<<|>>|[\s\S]/y],
];

const LEXICONS: Record<SqlDialect, Lexicon> = {
  postgres: [
    ["space", /--[^\n\r]*/y],
    ["comment", /\/\*/y],
    ["string", escaped("'", "[eE]")],
    ["string", quoted("'")],
    ["string", DOLLAR_QUOTED],
    ["name", quoted('"')],
    ["symbol", /`/y],
  ],
  mysql: [
    ["misread", /\/\*M?!|\/\*\+[^*]{0,256}(?:['"`]|SET_VAR)/iy],
    ["space", /(?:--(?=[ \t\r\n\f\v]|$)|#)[^\n]*|\/\*[\s\S]*?\*\//y],
    ["string", escaped("'", "(?:[nNxXbB]|_[a-z\\d]{1,16})?")],
    ["string", escaped('"')],
    ["name", quoted("`")],
    ["parameter", /@@?[\w.$]+|\?|%s\b|:[A-Za-z]\w*/y],
  ],
  sqlite: [
    ["space", /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)/y],
    ["string", /[xX]?(?:'[^']*')+/y],
    ["name", /(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]/y],
    ["misread", /\[|[:@$#][\w:$]{1,256}\(/y],
    ["parameter", /\?\d*|[:@$]\w+/y],
  ],
  clickhouse: [
    ["space", /(?:--|\/\/|#[ !])[^\n]*/y],
    ["comment", /\/\*/y],
    ["string", escaped("'")],
    ["string", DOLLAR_QUOTED],
    ["name", escaped('"')],
    ["name", escaped("`")],
    ["misread", /[‘’“”]/y],
    ["parameter", /\{\w{1,128} ?: ?[\w(), ]{1,128}\}/y],
  ],
};

function endOfNestedComment(text: string, start: number): number | undefined {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  let depth = 0;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return undefined;
}

function lex(text: string, start: number, lexicon: Lexicon): [Lexeme, end: number] {
  for (const [type, pattern] of lexicon) {
    pattern.lastIndex = start;
    if (!pattern.test(text)) continue;
    if (type !== "comment") return [type, pattern.lastIndex];
    const end = endOfNestedComment(text, start);
    return end === undefined ? ["misread", text.length] : ["space", end];
  }
  return ["misread", text.length];
}

/** Under NO_BACKSLASH_ESCAPES or ANSI_QUOTES, MySQL ends a string at `\'`, and what follows is a statement. */
function dependsOnSqlMode(text: string): boolean {
  const quote = text.search(/\\['"]/);
  return quote >= 0 && /;\s*\S|\binto\b/i.test(text.slice(quote));
}

/** `metaCommand` is a sticky pattern for the client's own commands. */
export function split(text: string, dialect: SqlDialect, metaCommand?: RegExp): Piece[] {
  const lexicon: Lexicon = [["space", /[ \t\r\n\f\v\ufeff]+/y], ...LEXICONS[dialect], ...COMMON];
  const pieces: Piece[] = [];
  let tokens: Token[] = [];
  let source = "";
  const endStatement = (): void => {
    if (tokens.length > 0) pieces.push({ tokens, source });
    [tokens, source] = [[], ""];
  };
  for (let start = 0; start < text.length; ) {
    if (metaCommand) metaCommand.lastIndex = start;
    const meta = metaCommand?.exec(text)?.[0];
    if (meta && (meta.startsWith("\\") || tokens.length === 0)) {
      // A client keeps collecting a statement across its own commands, except those that send it.
      if (/^\\(?:[gG]|watch|crosstab)/.test(meta)) endStatement();
      pieces.push({ meta });
      start += meta.length;
      continue;
    }
    const [type, end] = lex(text, start, lexicon);
    const found = text.slice(start, end);
    start = end;
    if (type === "misread" || type === "comment") {
      endStatement();
      return [...pieces, { misread: "holds an unclosed quote, or a comment that the server may run" }];
    }
    if (found === ";") endStatement();
    else source += type === "space" && !/^\s/.test(found) ? " " : found;
    if (found !== ";" && type !== "space") tokens.push({ type, text: found });
  }
  endStatement();
  if (dialect === "mysql" && dependsOnSqlMode(text)) {
    pieces.push({ misread: "has an escaped quote whose meaning depends on the server's SQL mode" });
  }
  return pieces;
}

export function unquote({ type, text }: Token): string {
  return type === "string" || type === "name" ? text.slice(text.search(/['"`[$]/) + 1, -1) : text;
}
