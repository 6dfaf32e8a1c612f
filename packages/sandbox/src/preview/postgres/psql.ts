// `psql -c` and `-f` on a database that the policy names. Their SQL runs as an action's does, and prints as psql would.
import { parseArgs } from "node:util";
import type { FieldDef } from "pg";
import { isLoopback, messageOf } from "#protocol";
import { type LoneCommand, sharedText, wordsOf } from "../lone-command.ts";
import { type Database, OutOfScope, SHARED, type Task, Unpreviewable } from "../system.ts";
import type { Row, Tag } from "./connection.ts";
import type { Statement } from "./statements.ts";

const text = (short: string): { type: "string"; short: string } => ({ type: "string", short });
const flag = (short: string): { type: "boolean"; short: string } => ({ type: "boolean", short });
const OPTIONS = {
  ...{
    command: text("c"),
    file: text("f"),
    dbname: text("d"),
    host: text("h"),
    port: text("p"),
    username: text("U"),
    set: text("v"),
  },
  ...{
    quiet: flag("q"),
    "no-align": flag("A"),
    "tuples-only": flag("t"),
    "no-psqlrc": flag("X"),
    "single-transaction": flag("1"),
    "no-password": flag("w"),
  },
};
const VARIABLES = ["PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGSERVICE", "PGHOSTADDR", "PGOPTIONS"];
const NUMBER_TYPES = [20, 21, 23, 26, 700, 701, 790, 1700];

export interface Style {
  isQuiet: boolean;
  isAligned: boolean;
  hasHeader: boolean;
}

export interface Psql {
  database: Database;
  /** One that the command brought itself. */
  password?: string;
  sql: string;
  style: Style;
}

function parsed(
  args: string[],
): ReturnType<typeof parseArgs<{ options: typeof OPTIONS; tokens: true; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options: OPTIONS, tokens: true, allowPositionals: true });
  } catch (error) {
    throw new Unpreviewable(`psql's option ${/'(-[^' ,]+)/.exec(messageOf(error))?.[1] ?? "here"} has no preview.`);
  }
}

const addressOf = (host: string, port: string | undefined, name: string): string =>
  `${isLoopback(host) ? "localhost" : host.toLowerCase()}:${port || 5432}/${name}`;

/** The policy's database that a command's text and settings lead to, whatever else the command does. */
export function databaseReached({ effects, databases }: Task): Database | undefined {
  const places = effects.flatMap(({ program, place: { host = "", database = "" } = {} }) => {
    const server = program === "psql" ? URL.parse(`postgres://${host}`) : undefined;
    return server ? addressOf(server.hostname, server.port, database) : [];
  });
  return databases.find(({ url }) => {
    const { hostname, port, pathname } = new URL(url);
    return places.includes(addressOf(hostname, port, decodeURIComponent(pathname.slice(1))));
  });
}

export async function readPsql(task: Task, command: LoneCommand): Promise<Psql> {
  const { args, stdin } = await command.resolve(
    `printf '%s\\0' ${VARIABLES.map((name) => `"$${name}"`).join(" ")} >${SHARED}/variables`,
  );
  const [envHost, envPort, envName, envUser, envPassword, ...unfollowed] = sharedText(task, "variables").split("\0");
  const { values, positionals, tokens } = parsed(args);
  const named = values.dbname ?? positionals[0] ?? envName ?? "";
  const url = /^postgres(?:ql)?:\/\//.test(named) ? URL.parse(named) : undefined;
  const part = (value: string | undefined): string => decodeURIComponent(value ?? "");
  const user = part(url?.username) || values.username || positionals[values.dbname ? 0 : 1] || envUser;
  const address = addressOf(
    url?.hostname || values.host || envHost || "(none)",
    url?.port || values.port || envPort,
    url ? part(url.pathname.slice(1)) : named,
  );
  const isPlain =
    !unfollowed.some(Boolean) && [...(url?.searchParams.keys() ?? [])].every((key) => key.startsWith("ssl"));
  const database = task.databases.find((each) => {
    const own = new URL(each.url);
    return (
      isPlain &&
      addressOf(own.hostname, own.port, part(own.pathname.slice(1))) === address &&
      (!user || user === part(own.username))
    );
  });
  if (!database) throw new OutOfScope("Its database and user are not among the policy's execution.databases.");

  const sources = tokens.flatMap((token) =>
    token.kind === "option" && /^(?:command|file)$/.test(token.name) ? token : [],
  );
  const texts: string[] = sources.length > 0 ? [] : [stdin];
  for (const { name, value = "" } of sources) {
    const read = name === "file" && value !== "-" ? await command.look(`cat -- ${wordsOf([value])}`) : undefined;
    if (read?.result.exitCode) throw new Unpreviewable(`${value} cannot be read.`);
    texts.push(read?.result.stdout ?? (name === "file" ? stdin : value));
  }
  const password = part(url?.password) || envPassword || undefined;
  return {
    database: { ...database, password: () => password ?? database.password() },
    password: part(url?.password) || (envPassword && !task.secrets.includes(envPassword) ? envPassword : undefined),
    // One transaction stops at its first error anyway.
    sql: texts.map((each) => each.replace(/^\ufeff?(?:\s*(?:--.*|\\set ON_ERROR_STOP\b.*))*/, "")).join("\n;\n"),
    style: { isQuiet: values.quiet === true, isAligned: !values["no-align"], hasHeader: !values["tuples-only"] },
  };
}

function tableOf(fields: FieldDef[], rows: Row[], { isAligned, hasHeader }: Style): string {
  const footer = hasHeader ? [`(${rows.length} ${rows.length === 1 ? "row" : "rows"})`] : [];
  if (!isAligned)
    return [...(hasHeader ? [fields.map(({ name }) => name)] : []), ...rows, ...footer.map((line) => [line])]
      .map((row) => `${row.join("|")}\n`)
      .join("");
  const widths = fields.map(({ name }, at) =>
    rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), name.length),
  );
  const centred = fields.map(
    ({ name }, at) => ` ${name.padStart(Math.floor(((widths[at] ?? 0) + name.length) / 2)).padEnd(widths[at] ?? 0)} `,
  );
  const cell = (value: string | null, at: number): string => {
    if (NUMBER_TYPES.includes(fields[at]?.dataTypeID ?? 0)) return (value ?? "").padStart(widths[at] ?? 0);
    return at === fields.length - 1 ? (value ?? "") : (value ?? "").padEnd(widths[at] ?? 0);
  };
  const header = hasHeader ? [centred.join("|"), widths.map((width) => "-".repeat(width + 2)).join("+")] : [];
  return `${[...header, ...rows.map((row) => ` ${row.map(cell).join(" | ")}`), ...footer].map((line) => `${line}\n`).join("")}\n`;
}

/** What psql prints for one statement. */
export function printed(
  { type, text: sql }: Statement,
  { command, count }: Tag,
  result: { fields: FieldDef[]; rows: Row[] } | undefined,
  style: Style,
): string {
  const table = result ? tableOf(result.fields, result.rows, style) : "";
  if (style.isQuiet || (result && !/^(?:Insert|Update|Delete|Merge)Stmt$/.test(type))) return table;
  if (/^(?:INSERT|UPDATE|DELETE|MERGE|SELECT)$/.test(command))
    return `${table}${command} ${command === "INSERT" ? "0 " : ""}${count}\n`;
  const subject =
    /\b(?:CREATE|ALTER|DROP)\s+(?:OR\s+REPLACE\s+|UNIQUE\s+|TEMP\w*\s+|UNLOGGED\s+)*(MATERIALIZED VIEW|\w+)/i.exec(
      sql,
    )?.[1];
  const second = command === "TRUNCATE" ? "TABLE" : /^(?:CREATE|ALTER|DROP)$/.test(command) && subject?.toUpperCase();
  return `${table}${command}${second ? ` ${second}` : ""}\n`;
}
