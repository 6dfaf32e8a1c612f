import type { SqlDialect } from "#protocol";
import { type Token, unquote } from "./split.ts";

/**
 * Respells a MySQL, SQLite or ClickHouse statement so that PostgreSQL's grammar builds its tree.
 * INVARIANT: a rewrite drops only keywords, names and constants, never a call, a subquery or a statement.
 * Rewrites see lower-case tokens with one space around each, and `'7'` or `"7"` in place of quoted text.
 */
type Rewrite = [RegExp, string];

const rewrite = (pattern: string, replacement: string): Rewrite => [
  new RegExp(`(?<= )(?:${pattern}) `, "g"),
  replacement && `${replacement} `,
];

const NAME = `(?:\\w+|"\\d+")`;
const CONSTANT = `(?:(?:- )?[\\w.$]+|'\\d+')`;
const UNIT = "(?:(?:nano|micro|milli)?second|minute|hour|day|week|month|quarter|year)(?:s|_[a-z]+)?";
const TYPE_ARGUMENTS = `\\((?: (?:[\\w,=]+|'\\d+'|\\((?: [\\w,']+){0,8} \\))){0,16} \\)`;

const SHARED = [
  rewrite("==|<=>", "="),
  rewrite("(?:not )?(?:regexp|rlike|glob)(?: binary)?", "like"),
  rewrite("(?<!by )(?:mod|div)(?! \\()", "/"),
  rewrite("xor(?! \\()", "or"),
  rewrite(`limit (${CONSTANT}) , ${CONSTANT}`, "limit $1"),
  rewrite("(?<!\\. )(user|end|desc|order|table|default|offset|only|to)(?= \\.)", '"$1"'),
  // Words that only PostgreSQL reserves, where they can only be names.
  rewrite(
    "(?<=(?:select|by|where|and|or|[,(]) )(table|column|offset|end|only|default|check|window|group|order)(?= (?:[,=)]|from |as |like |in |order |limit |$))",
    '"$1"',
  ),
  rewrite("(?<=\\) )(year|month|day|hour|minute|second|user|table|offset)(?= ,| from )", 'as "$1"'),
  rewrite("(?<=\\) )'(\\d+)'(?= ,| from )", 'as "$1"'),
  rewrite("(from|join|update|into) (user)", '$1 "$2"'),
  rewrite("(position|substring|overlay|extract)(?= \\( [^()]{0,200} ,)", '"$1"'),
  rewrite(
    "(isnull|char|time|timestamp|values|insert|like|ilike|repeat|current_date|current_user)(?= \\( (?!select))(?<=[,(=] \\w+|select \\w+)",
    '"$1"',
  ),
  rewrite("(current_timestamp|current_date|current_time|current_user|user) \\( \\)", "$1"),
  rewrite(
    `(?<!(?:cross|natural|left|right|outer|array) )(?:inner )?join(?= ${NAME}(?: \\. ${NAME})?(?: as)?(?: ${NAME})? (?:where |group |order |limit |\\)|$))`,
    "cross join",
  ),
  rewrite("isnull(?= \\()", '"isnull"'),
  rewrite("as '(\\d+)'", 'as "$1"'),
  rewrite("(?:cross|natural) join(?= [^()]{0,200} on )", "join"),
];

const INTERVALS = [
  rewrite(`interval (${CONSTANT}|\\( [^()]{0,100} \\)) ${UNIT}`, "$1"),
  rewrite("with (?:rollup|cube|totals)", ""),
];

const REWRITES: Record<Exclude<SqlDialect, "postgres">, Rewrite[]> = {
  mysql: [
    ...INTERVALS,
    rewrite("straight_join(?<!select straight_join)", "join"),
    rewrite("straight_join|sql_(?:calc_found_rows|no_cache|cache|\\w+_result)|(?:high|low)_priority|distinctrow", ""),
    rewrite('(?:use|force|ignore) (?:index|key)(?: for \\w+(?: by)?)? \\([\\w ,"]{0,200}\\)', ""),
    rewrite(`separator ${CONSTANT}`, ""),
    rewrite("using \\w+(?= \\))", ""),
    rewrite("as (?:un)?signed(?: integer| int)?", "as int"),
    rewrite("\\) against \\(", ") = concat ("),
    rewrite("in (?:boolean|natural language) mode|with query expansion|binary(?! [),(])|!", ""),
    rewrite("lock in share mode", "for share"),
    rewrite(":=", "="),
    rewrite("into \\$1(?: , \\$1)*", ""),
    rewrite("&&", "and"),
    rewrite("(?<=^ )(?:replace|insert ignore)", "insert"),
    rewrite("on duplicate key update", "on conflict ( id ) do update set"),
    rewrite("(?<=^ (?:update|delete) .{0,2000})limit \\d+(?= $)", ""),
    ...SHARED,
  ],
  sqlite: [
    rewrite("(?<=^ )(?:replace|insert or \\w+)", "insert"),
    rewrite("(?<=^ )update or \\w+", "update"),
    rewrite(`indexed by ${NAME}|not indexed|autoincrement|without rowid`, ""),
    rewrite("match(?! \\()", "like"),
    rewrite("is (?:not )?(?='|\\d|\\$)(\\S+)", "= $1"),
    rewrite("(from|join) '(\\d+)'", '$1 "$2"'),
    ...SHARED,
  ],
  clickhouse: [
    ...INTERVALS,
    rewrite("format \\w+(?= $| settings )", ""),
    rewrite(`settings \\w+ = ${CONSTANT}(?: , \\w+ = ${CONSTANT})*`, ""),
    rewrite(`limit \\d+(?: , \\d+)? by ${NAME}(?: , ${NAME})*`, ""),
    rewrite("sample [\\d.]+(?: / \\d+)?(?: offset [\\d.]+(?: / \\d+)?)?", ""),
    rewrite(`with fill(?: (?:from|to|step) ${CONSTANT})*`, ""),
    rewrite("(?<!as |select |, )final|global|(?:any|all|asof|semi|anti)(?= (?:left |right |inner )?join)", ""),
    rewrite("(?:left )?array join (\\w+(?: \\. \\w+)?)(?! \\()", "cross join $1"),
    rewrite("(?:left )?array join", "cross join"),
    rewrite("prewhere (.{0,2000}?) where", "where $1 and"),
    rewrite("prewhere", "where"),
    rewrite("(?<=select )top \\d+", ""),
    rewrite("group by all", "group by 1"),
    rewrite("(?<!by \\w+ )(any|array|left|right|not|and|or|in)(?= \\()(?<=(?:select|[,(]) \\w+)", '"$1"'),
    rewrite("\\) \\((?! select)", ","), // quantile(0.9)(x)
    rewrite("(?<=(?:[-,(=+]|select|in|with|and|or|\\[) )\\[", "array ["),
    rewrite("in array", "= array"),
    rewrite(`in (${NAME}(?: \\. ${NAME})?)(?! \\()`, "in ( $1 )"),
    rewrite(`(as|::) (nullable|array|lowcardinality|map|tuple|enum\\d*) ${TYPE_ARGUMENTS}`, "$1 text"),
    rewrite("(?<=cast \\( [^()]{0,200}), '\\d+'(?= \\))", "as text"),
    rewrite(`\\* except (?:\\( ${NAME}(?: , ${NAME})* \\)|(?!select)${NAME})`, "*"),
    rewrite("\\?|:", "+"),
    rewrite("(?<=[a-z)] )\\.\\d+", ""),
    rewrite(`using (${NAME})`, "using ( $1 )"),
    // WITH expression AS name, which PostgreSQL has only for subqueries.
    rewrite(`(?<=^ )with (?!recursive |${NAME} as \\()(.{0,2000}? as ${NAME}) select(?: distinct)?`, "select $1 ,"),
    ...SHARED,
  ],
};

export function respell(tokens: Token[], dialect: keyof typeof REWRITES): string {
  const spellings = tokens.map(({ type, text }, index) => {
    if (type === "string") return `'${index}'`;
    if (type === "name") return `"${index}"`;
    return type === "parameter" ? "$1" : text.toLowerCase();
  });
  let text = ` ${spellings.join(" ")} `;
  for (const [pattern, replacement] of REWRITES[dialect]) text = text.replace(pattern, replacement);
  return text.replace(/(['"])(\d+)\1/g, (_, quote: string, index: string) => {
    const content = unquote(tokens[Number(index)] as Token) || " ";
    return quote + content.replaceAll(quote, quote + quote) + quote;
  });
}
