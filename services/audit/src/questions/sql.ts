import { HoldpointError, type Rows } from "#protocol";
import { type Database, isRefusal } from "../clickhouse/database.ts";

const MOST_ROWS = 100_000;

/** Functions that only compute. A category that a later ClickHouse adds is refused until it is listed here. */
const PURE_CATEGORIES =
  `Aggregate Functions,Arithmetic,Arrays,Bit,Bitmap,Comparison,Conditional,Dates and Times,Distance,
Encoding,Hash,IP Address,JSON,Logical,Map,Mathematical,Null,Random Number,Rounding,String,String Replacement,
String Search,String Splitting,Time Window,Tuple,Type Conversion,URL,UUID`.split(/,\s*/);

const ALSO_PURE = new Set(
  `bar byteSize countDigits currentDatabase digits formatReadableDecimalSize formatReadableQuantity formatReadableSize
  formatReadableTimeDelta generateSeries generate_series identity ignore materialize null numbers parseTimeDelta
  revision rowNumberInAllBlocks throwIf toTypeName transform version visibleWidth`
    .toLowerCase()
    .split(/\s+/),
);

const NAMES = `SELECT lower(name) AS name, 'table' AS kind FROM system.table_functions
  UNION ALL SELECT lower(f.name), 'scalar' FROM system.functions AS f
  WHERE if(f.alias_to = '', f.name, f.alias_to) NOT IN
    (SELECT name FROM system.functions WHERE categories IN {categories:Array(String)})`;

/** ClickHouse's own formatting leaves only these. Anything else, such as a comment, is refused. */
const TOKEN = /\s+|'(?:[^'\\]|\\.)*'|`([^`\\]*)`|(\w+)|(--|\/[*/])|([-+*/%<>=!|^?:,.()[\]])|(.)/gsy;

interface Refused {
  scalar: Set<string>;
  table: Set<string>;
}

/**
 * Runs an analyst's query. The connection is read-only and its user has no source, but neither stops the scalar
 * `file()` or INTO OUTFILE in the embedded engine, so the text is checked too.
 */
export async function runSql(database: Database, text: string, viewsOnly = false): Promise<Rows> {
  try {
    const { query } = await database.one<{ query: string }>("SELECT formatQuery({text:String}) AS query", { text });
    check(query, await refusedNames(database));
    if (viewsOnly) await checkViewsOnly(database, query);
    // As a subquery, the text can be only a SELECT, with no output file.
    const rows = await database.select<Rows[number]>(`SELECT * FROM (\n${query}\n) LIMIT ${MOST_ROWS + 1}`);
    if (rows.length <= MOST_ROWS) return rows;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    throw new HoldpointError("invalid_request", `ClickHouse refused the query: ${error.message.trim()}`);
  }
  throw new HoldpointError("too_large", `The answer has over ${MOST_ROWS} rows. Add a LIMIT, or use \`audit export\`.`);
}

const known = new WeakMap<Database, Refused>();

async function refusedNames(database: Database): Promise<Refused> {
  const remembered = known.get(database);
  if (remembered) return remembered;
  const refused: Refused = { scalar: new Set(), table: new Set() };
  const rows = await database.select<{ name: string; kind: keyof Refused }>(NAMES, { categories: PURE_CATEGORIES });
  for (const { name, kind } of rows) if (!ALSO_PURE.has(name)) refused[kind].add(name);
  known.set(database, refused);
  return refused;
}

const tokensOf = (query: string): RegExpExecArray[] =>
  [...query.matchAll(TOKEN)].filter(([text]) => text.trim() !== "");

const BEYOND_VIEWS = `SELECT lower(name) AS name, 'database' AS kind FROM system.databases WHERE name != 'holdpoint'
  UNION ALL SELECT arrayJoin(['system', 'information_schema']), 'database'
  UNION ALL SELECT lower(name), 'table' FROM system.tables WHERE database = 'holdpoint' AND engine != 'View'`;

/** Past `check`, a query can reach a table only by its name, and one of another database only by that one's. */
async function checkViewsOnly(database: Database, query: string): Promise<void> {
  const beyond = await database.select<{ name: string; kind: string }>(BEYOND_VIEWS);
  const tokens = tokensOf(query);
  for (const [index, [, quoted, word]] of tokens.entries()) {
    const given = quoted ?? word ?? "";
    const parts = given.toLowerCase().split(".");
    const qualifies = parts.length > 1 || tokens[index + 1]?.[0] === ".";
    if (beyond.some(({ name, kind }) => parts.includes(name) && (kind === "table" || qualifies))) {
      const advice =
        "An analyst can query the views, such as events and proposals. If it is a name of your own, choose another.";
      throw new HoldpointError("forbidden", `${given} is not one of the audit views. ${advice}`);
    }
  }
}

function check(query: string, refused: Refused): void {
  if (!/^[\s(]*(SELECT|WITH)\b/.test(query)) throw onlySelect();
  const tokens = tokensOf(query);
  for (const [index, [text, quoted, word, comment, , stray]] of tokens.entries()) {
    if (comment ?? stray) throw new HoldpointError("invalid_request", `Write the query without ${text} in its names.`);
    if (word === "SETTINGS" || word === "OUTFILE" || word === "FORMAT") throw onlySelect();
    const name = (quoted ?? word ?? "").toLowerCase();
    const next = tokens[index + 1]?.[0];
    // A function can be named without being called, as in arrayMap(file, paths). The database `default` is the disk.
    if (refused.scalar.has(name) || (next === "(" && refused.table.has(name)) || (next === "." && name === "default")) {
      const advice = "Query the audit tables only. If it is a name of your own, choose another.";
      throw new HoldpointError("forbidden", `${quoted ?? word} can reach beyond the audit tables. ${advice}`);
    }
  }
}

function onlySelect(): HoldpointError {
  return new HoldpointError(
    "forbidden",
    "Only one SELECT can be run, with no SETTINGS, FORMAT or INTO OUTFILE clause. For a view's columns, try SELECT * FROM proposals LIMIT 1.",
  );
}
