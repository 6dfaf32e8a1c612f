import type { SqlDialect } from "#protocol";
import { admin, type Finding, READS } from "./finding.ts";

/** The commands that a database's own client takes beside SQL. */
interface Client {
  dialect: SqlDialect;
  /** Matches one command, from its first character. */
  command: RegExp;
  judge(name: string, rest: string, judgeSql: (sql: string) => Finding[]): Finding[];
}

const unknown = (name: string): Finding[] => [admin(`uses the client command ${name}, whose effect is not known`)];
const runsFile = (path: string): Finding[] => [admin(`runs the SQL in ${path}, which may do anything`)];
const bare = (word: string): string => word.replace(/^(['"])(.*)\1$/, "$2");

function output(destination: string): Finding[] {
  const path = bare(destination);
  if (path === "" || /^p?stdout$/i.test(path)) return [READS];
  if (path.startsWith("|")) return [{ does: "run", command: path.slice(1) }];
  return [{ does: "write-file", path: /^[-:(]|\s/.test(path) ? undefined : path }];
}

function psqlCopy(rest: string, judgeSql: (sql: string) => Finding[]): Finding[] {
  const [, subject, direction, program, file = ""] =
    /^(.*)\s(to|from)\s(program\s)?('[^']*'|[^\s;]+)/i.exec(rest) ?? [];
  if (!subject) return unknown("\\copy");
  const isExport = direction?.toLowerCase() === "to";
  const onServer = judgeSql(`COPY ${subject} ${isExport ? "TO STDOUT" : "FROM STDIN"}`);
  if (program) return [...onServer, { does: "run", command: bare(file) }];
  return [...onServer, ...(isExport ? output(file) : [{ does: "read-file", path: bare(file) } as const])];
}

const PSQL_LOOKS =
  /^(?:d[a-zA-Z]*|l|list|z|sf|sv|x|a|t|H|C|f|T|pset|timing|conninfo|c|connect|q|quit|echo|qecho|warn|h|help|\?|p|print|gdesc|gset|crosstabview|watch|errverbose|unset|if|elif|else|endif)\+?$/;
const SQLITE_LOOKS =
  "tables schema fullschema indexes indices databases dbinfo dump headers mode width separator nullvalue timer timeout show stats echo eqp explain changes bail print quit exit help version sha3sum lint";

export const CLIENTS = {
  psql: {
    dialect: "postgres",
    command: /\\(?:!|copy\b)[^\n]*|\\[^\n\\]*/y,
    judge(name, rest, judgeSql): Finding[] {
      if (name === "!") return [{ does: "run", command: rest || "sh" }];
      if (rest.includes("`")) return unknown("with a command in backquotes");
      if (name === "copy") return psqlCopy(rest, judgeSql);
      if (/^(?:gx?|o|out|w|write)$/.test(name)) return output(rest);
      if (/^(?:ir?|include(?:_relative)?)$/.test(name)) return runsFile(rest);
      // A variable is pasted into later SQL as it stands, so only a plain value is harmless.
      const isPlainVariable = name === "set" && /^(?:[A-Z_]+ \w+|\w+ \d+)?$/.test(rest);
      return PSQL_LOOKS.test(name) || isPlainVariable ? [READS] : unknown(`\\${name}`);
    },
  },
  mysql: {
    dialect: "mysql",
    command: /\\[gGsqc]|\\[^\n]*|(?:source|system|tee|pager|delimiter)\s[^\n]*|(?:status|exit|quit)\b/iy,
    judge(name, rest): Finding[] {
      if (/^(?:!|system)$/i.test(name)) return [{ does: "run", command: rest }];
      if (/^(?:\.|source)$/i.test(name)) return runsFile(rest);
      return /^(?:g|s|q|status|exit|quit)$/i.test(name) ? [READS] : unknown(name);
    },
  },
  sqlite3: {
    dialect: "sqlite",
    command: /\.[a-z][^\n]*/y,
    judge(name, rest): Finding[] {
      if (/^(?:sh|shell|sy|system)$/.test(name)) return [{ does: "run", command: bare(rest) }];
      if (/^(?:output|once|backup|save)$/.test(name)) return output(rest);
      if (name === "read") return runsFile(rest);
      if (name === "import") return [{ does: "write", why: "loads rows from a file" }];
      if (name === "restore") return [admin("replaces the whole database from a file")];
      if (name === "open" && !rest.startsWith("-")) return [{ does: "read-file", path: bare(rest) }];
      // The shell accepts any clear start of a command's name.
      const looks = name.length >= 3 && SQLITE_LOOKS.split(" ").some((command) => command.startsWith(name));
      return looks ? [READS] : unknown(`.${name}`);
    },
  },
  clickhouse: { dialect: "clickhouse", command: /\\[Gld]\b/y, judge: (): Finding[] => [READS] },
} satisfies Record<string, Client>;

export type SqlClient = keyof typeof CLIENTS;
