import type { SqlDialect } from "#protocol";
import { admin, type Finding, READS, UNPARSED } from "./finding.ts";
import { parseStatements } from "./parser.ts";
import { respell } from "./respell.ts";
import { type Token, unquote } from "./split.ts";
import { judgeTree, SESSION_SETTING } from "./tree.ts";

type OtherDialect = Exclude<SqlDialect, "postgres">;

const PRAGMA_LOOKS =
  /^(?:table_x?info|table_list|index_x?info|index_list|foreign_key_list|foreign_key_check|integrity_check|quick_check|busy_timeout|foreign_keys|query_only|cache_size|case_sensitive_like|temp_store|mmap_size|show_tables|database_size)$/;
const PRAGMA_ACTS = /^(?:optimize|wal_checkpoint|incremental_vacuum)$/;

/** Statements that only one dialect has and that change nothing. They are matched whole, on their tokens. */
const LOOKS: Record<OtherDialect, RegExp> = {
  mysql:
    /^(?:show (?:[^(]|\( (?!select))*|(?:describe|desc|explain) [\w"]+(?: \. [\w"]+)?(?: [\w']+)?|use \S+|help .*|checksum table .*|check table .*|set names (?:utf8\w*|')(?: collate \S+)?|set \$ :?= \S+|start transaction(?: read only)?)$/,
  sqlite: /^(?:begin(?: deferred)?(?: transaction)?|detach .*|show [\w ]+|(?:describe|summarize) \S+)$/,
  clickhouse: /^(?:show [^(]*|(?:describe|desc|exists) [^(]*|use \S+|check table [^(]*)$/,
};

/** Names the kind of a statement that did not parse. All of them are dangerous. */
const OPENINGS: [RegExp, "write" | "delete" | "schema" | "admin", string][] = [
  [
    /^(?:delete|truncate)\b|^alter table .*\b(?:delete where|drop part(?:ition)?|clear column)\b/,
    "delete",
    "deletes rows",
  ],
  [/^(?:insert|replace|update|load)\b|^alter table .*\bupdate\b/, "write", "changes rows"],
  [/^(?:(?:create|alter|drop) (?:user|role)|grant|revoke)\b/, "admin", "changes who may do what"],
  [/^(?:drop|detach)\b/, "schema", "drops part of the schema"],
  [/^(?:create|alter|rename|exchange)\b/, "schema", "changes the schema"],
  [/^(?:optimize|system|kill|flush|purge|reset|set|repair|shutdown|stop|start)\b/, "admin", "administers the database"],
];

function outline(tokens: Token[]): string {
  const marks = { string: "'", name: '"', parameter: "$" };
  return tokens
    .map(({ type, text }) => (type === "word" || type === "symbol" ? text.toLowerCase() : marks[type]))
    .join(" ");
}

function unparsed(tokens: Token[]): Finding {
  const words = outline(tokens);
  const [, does, why] = OPENINGS.find(([pattern]) => pattern.test(words)) ?? [];
  const target = /^\w+ (?:table|from|into|database) (?:if (?:not )?exists )?(\w+(?: \. \w+)?)/.exec(words)?.[1];
  if (does && why) return { does, why, grave: true, target: target?.replaceAll(" ", "") };
  return UNPARSED;
}

function pragma(tokens: Token[]): Finding {
  const [name, ...value] = tokens.slice(tokens[2]?.text === "." ? 3 : 1);
  const pragmaName = name ? unquote(name).toLowerCase() : "";
  const looks = value.length === 0 ? !PRAGMA_ACTS.test(pragmaName) : PRAGMA_LOOKS.test(pragmaName);
  return looks ? READS : admin(`changes the database through PRAGMA ${pragmaName}`);
}

/** EXPLAIN only plans its statement, except in MySQL with ANALYZE. Planning may still call table functions. */
function explain(tokens: Token[], dialect: OtherDialect): Finding[] {
  const start = tokens.findIndex(({ text }) => /^(?:select|with|insert|update|delete|replace|\()$/i.test(text));
  if (start < 0) return [unparsed(tokens)];
  const findings = judgeStatement(tokens.slice(start), dialect);
  const isRun = tokens.slice(0, start).some(({ text }) => /^analyze$/i.test(text));
  return isRun ? findings : findings.map((finding) => (/^(?:write|delete)$/.test(finding.does) ? READS : finding));
}

function judgeDialectForm(tokens: Token[], dialect: OtherDialect): Finding[] | undefined {
  const words = outline(tokens);
  if (/^show create user\b/.test(words)) return [{ does: "secret", why: "shows a password hash" }];
  // A call in SHOW ... WHERE would run.
  if (LOOKS[dialect].test(words) && !/^show .*(?<!\bin|\bcount|\bwhere|\band|\bor|\bcurrent_user) \(/.test(words))
    return [READS];
  const setting = /^set (?:session )?(\w+) (?:= \S+|isolation level [a-z ]+|read only)$/.exec(words)?.[1];
  if (setting && SESSION_SETTING.test(setting)) return [READS];
  if (dialect === "sqlite" && words.startsWith("pragma ")) return [pragma(tokens)];
  if (/^(?:explain|describe|desc) /.test(words)) return explain(tokens, dialect);
  if (/\binto (?:outfile|dumpfile)\b/.test(words)) return [admin("writes its result to a file")];
  const file = tokens.find(({ type }) => type === "string");
  if (file && /^vacuum into '$/.test(words)) return [READS, { does: "write-file", path: unquote(file) }];
  if (file && /^attach (?:database )?' as \S+$/.test(words)) return [{ does: "read-file", path: unquote(file) }];
  return words.startsWith("set ") ? [unparsed(tokens)] : undefined;
}

export function judgeStatement(tokens: Token[], dialect: OtherDialect): Finding[] {
  return judgeDialectForm(tokens, dialect) ?? judgeParsed(respell(tokens, dialect), tokens, dialect);
}

export function judgeParsed(sql: string, tokens: Token[], dialect: SqlDialect): Finding[] {
  return parseStatements(sql)?.flatMap(({ stmt }) => judgeTree(stmt, dialect)) ?? [unparsed(tokens)];
}
