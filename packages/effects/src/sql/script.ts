import { SQL_DIALECTS, type SqlDialect } from "#protocol";
import { CLIENTS, type SqlClient } from "./clients.ts";
import { admin, type Finding, READS, UNPARSED } from "./finding.ts";
import { type Piece, split } from "./split.ts";
import { judgeParsed, judgeStatement } from "./statements.ts";

function judgePiece(piece: Piece, dialect: SqlDialect, client: SqlClient | undefined): Finding[] {
  if ("misread" in piece) return [admin(piece.misread)];
  if ("meta" in piece) {
    const [, name = "", rest = ""] = /^[\\.]?([!.?]|[\w+]*)(.*)/s.exec(piece.meta) ?? [];
    return client ? CLIENTS[client].judge(name, rest.trim(), (sql) => judgeScript(sql, dialect)) : [];
  }
  if (dialect !== "postgres") return judgeStatement(piece.tokens, dialect);
  // psql quotes :'name' itself, and drivers fill %s, so both are plain values.
  const sql = piece.source.replace(/(?<=[\s=(,])(?::'\w+'|%s\b|%\(\w+\)s)/g, "$$1");
  return judgeParsed(sql, piece.tokens, dialect);
}

export function judgeScript(text: string, dialect: SqlDialect, client?: SqlClient): Finding[] {
  const pieces = split(text, dialect, client && CLIENTS[client].command);
  const findings = pieces.flatMap((piece) => judgePiece(piece, dialect, client));
  return findings.length > 0 ? findings : [READS];
}

/**
 * SQL for an unnamed database is judged in the first dialect that parses it. The others add whatever
 * change they find, and whatever they fail to parse in statements that only they see.
 */
export function judgeAnyDialect(text: string): Finding[] {
  const asPostgres = judgeScript(text, "postgres");
  const isCutAlike = !/--|\/[*/]|[#\\$`[]/.test(text);
  if (isCutAlike && !asPostgres.includes(UNPARSED)) return asPostgres;
  const readings = SQL_DIALECTS.map((dialect) => ({
    findings: dialect === "postgres" ? asPostgres : judgeScript(text, dialect),
    statements: split(text, dialect).length,
  }));
  const best = readings.find(({ findings }) => !findings.includes(UNPARSED));
  if (!best) return asPostgres;
  return readings.flatMap(({ findings, statements }) =>
    findings === best.findings || statements > best.statements
      ? findings
      : findings.filter((finding) => finding !== UNPARSED && finding.does !== "read"),
  );
}
