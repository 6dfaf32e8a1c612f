import type { SqlDialect } from "#protocol";
import { namesSecret } from "../redact/secret-names.ts";
import { keepsEveryRow } from "./conditions.ts";
import { admin, type Finding, READS } from "./finding.ts";
import { judgeCall } from "./functions.ts";
import { at, listAt, type SqlNode, textAt, walk } from "./parser.ts";

const SECRET_TABLES =
  /^(?:(?:pg_catalog\.)?pg_(?:shadow|authid|user_mappings?)|mysql\.global_priv|vault\.decrypted_secrets|system\.named_collections)$/;

/** Settings that last for one session and change neither privileges nor how later text is read. */
export const SESSION_SETTING =
  /^(?:search_path|timezone|time_zone|datestyle|intervalstyle|application_name|client_min_messages|\w*_timeout|\w*work_mem|enable_\w+|jit|\w+_cost|max_\w+|extra_float_digits|group_concat_max_len|profiling|transaction|session characteristics)$/i;

const names = (list: unknown[]): string[] => list.map((item) => textAt(item, "String", "sval") ?? "*");

function tableName(relation: unknown): string | undefined {
  return [textAt(relation, "schemaname"), textAt(relation, "relname")].filter(Boolean).join(".") || undefined;
}

function changeRows(does: "write" | "delete", verb: string, node: SqlNode): Finding {
  const target = tableName(node.relation);
  if (!keepsEveryRow(node.whereClause)) return { does, target, why: `${verb} rows of ${target}` };
  const safer = "Add a WHERE clause that picks the rows, and count them with SELECT first.";
  return { does, target, grave: true, safer, why: `${verb} rows of ${target} with no condition that narrows them` };
}

function copy(node: SqlNode): Finding[] {
  const target = tableName(node.relation);
  if (node.is_program) return [admin("runs a program on the database server")];
  if (node.filename) return [admin("reads or writes a file on the database server")];
  if (node.is_from) return [{ does: "write", target, why: `loads rows into ${target}` }];
  return [target ? readTable(target) : READS];
}

function drop(node: SqlNode): Finding[] {
  const type = String(node.removeType).replace("OBJECT_", "").replaceAll("_", " ").toLowerCase();
  return listAt(node, "objects").map((object) => {
    const target = textAt(object, "String", "sval") ?? names(listAt(object, "List", "items")).join(".");
    return { does: "schema", target, grave: true, why: `drops the ${type} ${target}`.trim() };
  });
}

function alterTable(node: SqlNode): Finding[] {
  const target = tableName(node.relation);
  const grave = listAt(node, "cmds").some((command) =>
    /Drop|Disable|Detach|ColumnType/.test(textAt(command, "AlterTableCmd", "subtype") ?? ""),
  );
  return [{ does: "schema", target, grave, why: `${grave ? "drops or rewrites part of" : "alters"} ${target}` }];
}

function readTable(target: string): Finding {
  return SECRET_TABLES.test(target)
    ? { does: "secret", target, why: `reads the credentials in ${target}` }
    : { does: "read", target, why: `reads ${target}` };
}

function create(relation: unknown): Finding[] {
  const target = tableName(relation);
  return [{ does: "schema", target, why: `creates ${target}` }];
}

/** `SELECT *` from a table that is named for the secrets in it. */
function wholeSecretRows(select: SqlNode): Finding[] {
  const takesAll = listAt(select, "targetList").some((item) =>
    at(listAt(item, "ResTarget", "val", "ColumnRef", "fields").at(-1), "A_Star"),
  );
  const tables = takesAll ? listAt(select, "fromClause").flatMap((item) => tableName(at(item, "RangeVar")) ?? []) : [];
  return tables
    .filter((table) => table === "mysql.user" || namesSecret(table.replace(/s$/, "")))
    .map((target) => ({ does: "secret", target, why: `reads the credentials in ${target}` }));
}

const onlyReads = (): Finding[] => [READS];

const NODES: Record<string, (node: SqlNode) => Finding[]> = {
  SelectStmt: (node) => {
    const into = at(node, "intoClause", "rel") ?? at(node, "larg", "intoClause", "rel");
    return into ? create(into) : wholeSecretRows(node);
  },
  // SQL Server needs no semicolon in `SELECT 1 DELETE FROM t`, which PostgreSQL reads as a column's name.
  ResTarget: ({ name }) => (name === "delete" || name === "shutdown" ? [admin(`may hide a ${name} statement`)] : []),
  LockingClause: () => [{ does: "write", why: "locks rows against other sessions" }],
  RangeVar: (node) => [readTable(tableName(node) ?? "")],
  ColumnRef: (node) => {
    const column = names(listAt(node, "fields")).at(-1) ?? "";
    const isSecret =
      column === "authentication_string" ||
      (namesSecret(column.replace(/_(?:hash|digest)$/, "")) && /pass|secret|key|token/.test(column));
    return isSecret ? [{ does: "secret", target: column, why: `reads the column ${column}` }] : [];
  },
  InsertStmt: (node) => {
    const target = tableName(node.relation);
    return [{ does: "write", target, why: `adds rows to ${target}` }];
  },
  UpdateStmt: (node) => [changeRows("write", "changes", node)],
  DeleteStmt: (node) => [changeRows("delete", "deletes", node)],
  MergeStmt: (node) => {
    const target = tableName(node.relation);
    const grave = listAt(node, "mergeWhenClauses").some(
      (when) => at(when, "MergeWhenClause", "commandType") === "CMD_DELETE",
    );
    return [{ does: grave ? "delete" : "write", target, grave, why: `merges rows into ${target}` }];
  },
  TruncateStmt: (node) =>
    listAt(node, "relations").map((relation) => {
      const target = tableName(at(relation, "RangeVar"));
      return { does: "delete", target, grave: true, why: `deletes every row of ${target}` };
    }),
  CopyStmt: copy,
  DropStmt: drop,
  DropdbStmt: ({ dbname }) => [
    { does: "schema", target: String(dbname), grave: true, why: `drops the database ${dbname}` },
  ],
  AlterTableStmt: alterTable,
  CreateStmt: (node) => create(node.relation),
  ViewStmt: (node) => create(node.view),
  CreateTableAsStmt: (node) => create(at(node, "into", "rel")),
  VariableSetStmt: ({ name }) => [SESSION_SETTING.test(String(name)) ? READS : admin(`changes the setting ${name}`)],
  TransactionStmt: ({ gid }) => [gid ? admin("settles a prepared transaction") : READS],
  DoStmt: () => [admin("runs a block of procedural code")],
  CallStmt: () => [admin("runs a stored procedure")],
  ExplainStmt: onlyReads,
  VariableShowStmt: onlyReads,
  DeclareCursorStmt: onlyReads,
  FetchStmt: onlyReads,
  ClosePortalStmt: onlyReads,
  PrepareStmt: onlyReads,
  DeallocateStmt: onlyReads,
  ListenStmt: onlyReads,
};

function otherStatement(type: string): Finding {
  const words = type
    .replace(/Stmt$/, "")
    .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
    .toUpperCase();
  const isSchema =
    /^(?:Index|Rename|Comment|CompositeType|(?:Create|Alter)(?:Enum|Seq|Schema|Domain|Stats|db))Stmt$/.test(type);
  return isSchema
    ? { does: "schema", why: `changes the schema (${words})` }
    : admin(`administers the database (${words})`);
}

function runsItsQuery(explain: SqlNode): boolean {
  return listAt(explain, "options").some((option) => {
    const isOff = /^(?:false|off)$/i.test(textAt(option, "DefElem", "arg", "String", "sval") ?? "");
    return at(option, "DefElem", "defname") === "analyze" && !isOff;
  });
}

/** Everything that one parsed statement does, however deep in its tree. */
export function judgeTree(statement: SqlNode, dialect: SqlDialect): Finding[] {
  const findings: Finding[] = [];
  walk(statement, (type, node) => {
    if (type === "FuncCall") {
      const literal = textAt(node, "args", 0, "A_Const", "sval", "sval");
      const finding = judgeCall(names(listAt(node, "funcname")), literal, dialect);
      if (finding) findings.push(finding);
    }
    for (const finding of NODES[type]?.(node) ?? (type.endsWith("Stmt") ? [otherStatement(type)] : [])) {
      findings.push(finding);
    }
    if (type === "ExplainStmt") return runsItsQuery(node);
    // Asking whether a column is set does not reveal it.
    return type !== "TruncateStmt" && !(type === "NullTest" && at(node, "arg", "ColumnRef"));
  });
  return findings.length > 0 ? findings : [READS];
}
