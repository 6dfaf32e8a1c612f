// An action's SQL as the statements that will run, or else why it cannot.
import { at, listAt, parseStatements, type SqlNode, textAt, walk } from "#effects";
import { HoldpointError } from "#protocol";

export interface Statement {
  text: string;
  values: unknown[];
  /** The parser's name for it, such as `DeleteStmt`, and its fields. */
  type: string;
  node: SqlNode;
  /** It cannot be in a transaction. */
  standsAlone: boolean;
}

export interface Script {
  statements: Statement[];
  isSerializable: boolean;
}

const ALWAYS_ALONE =
  /^(?:Vacuum|Createdb|Dropdb|AlterSystem|(?:Create|Drop)TableSpace|(?:Create|Drop)Subscription|Cluster|Reindex|Discard)Stmt$/;

const refusal = (why: string): HoldpointError => new HoldpointError("invalid_request", why);

function standsAlone(type: string, node: SqlNode): boolean {
  const detaches = listAt(node, "cmds").some((command) =>
    at(command, "AlterTableCmd", "def", "PartitionCmd", "concurrent"),
  );
  if (type === "VacuumStmt") return node.is_vacuumcmd === true;
  return ALWAYS_ALONE.test(type) || detaches || (node.concurrent === true && type !== "RefreshMatViewStmt");
}

/** The server wants a statement's own parameters only, and numbered from 1. */
function withOwnParameters(
  source: Buffer,
  start: number,
  end: number,
  tree: SqlNode,
  parameters: unknown[],
): Pick<Statement, "text" | "values"> {
  const uses: { number: number; location: number }[] = [];
  walk(tree, (type, node) => {
    if (type === "ParamRef") uses.push({ number: Number(node.number), location: Number(node.location ?? 0) });
    return !/^(?:CreateFunction|Prepare)Stmt$/.test(type);
  });
  const numbers = [...new Set(uses.map(({ number }) => number))];
  const missing = numbers.find((number) => number > parameters.length);
  if (missing)
    throw refusal(`The statement uses $${missing}, and there are ${parameters.length} parameters. Give each a value.`);
  let [text, copied] = ["", start];
  for (const { number, location } of uses.sort((first, second) => first.location - second.location)) {
    text += `${source.toString("utf8", copied, location)}$${numbers.indexOf(number) + 1}`;
    copied = location + (/^\$\d+/.exec(source.toString("latin1", location, location + 16))?.[0].length ?? 0);
  }
  return {
    text: (text + source.toString("utf8", copied, end)).trim(),
    values: numbers.map((number) => parameters[number - 1]),
  };
}

export function readScript(sql: string, parameters: unknown[] = []): Script {
  const text = sql.replace(/^\ufeff/, "");
  const parsed = parseStatements(text);
  if (!parsed)
    throw refusal("PostgreSQL cannot parse it, so nothing ran. Correct the SQL. Parameters are written $1, $2.");
  const source = Buffer.from(text);
  const all = parsed.map(({ stmt, stmt_location: start = 0, stmt_len }): Statement => {
    const [type = "", node = {}] = Object.entries(stmt as Record<string, SqlNode>)[0] ?? [];
    const own = withOwnParameters(source, start, stmt_len ? start + stmt_len : source.length, stmt, parameters);
    return { ...own, type, node, standsAlone: standsAlone(type, node) };
  });
  const does = (statement: Statement | undefined, kind: RegExp): boolean =>
    statement?.type === "TransactionStmt" && kind.test(textAt(statement.node, "kind") ?? "");
  const isWrapped =
    does(all[0], /BEGIN|START/) && does(all.at(-1), /COMMIT$/) && !/read\s+only/i.test(all[0]?.text ?? "");
  const statements = isWrapped ? all.slice(1, -1) : all;
  if (statements.length === 0) throw refusal("It holds no statement.");
  if (statements.some(({ type }) => type === "TransactionStmt"))
    throw refusal(
      "The statements share one transaction, which the executor opens and ends. Leave out COMMIT, ROLLBACK and savepoints.",
    );
  const alone = all.length > 1 && statements.find((statement) => statement.standsAlone);
  if (alone) throw refusal(`${alone.text.split(/\s+/, 3).join(" ")} cannot be in a transaction. Propose it by itself.`);
  const isUsedTooSoon = ({ type, node }: Statement, nth: number): boolean =>
    type === "AlterEnumStmt" &&
    !node.oldVal &&
    statements.slice(nth + 1).some((later) => later.type !== type && later.text.includes(`'${node.newVal}'`));
  if (statements.some(isUsedTooSoon))
    throw refusal(
      "An enum's new value cannot be used in the transaction that adds it. Propose ALTER TYPE by itself first.",
    );
  if (statements.some(({ type, node }) => type === "CopyStmt" && !node.filename))
    throw refusal("COPY needs a client to send or take its rows. Use INSERT or SELECT.");
  return { statements, isSerializable: isWrapped && /serializable/i.test(all[0]?.text ?? "") };
}

/** Whether it only reads and writes rows, so that rolling it back leaves nothing and it needs no exclusive lock. */
export function isQuery({ type, node }: Statement): boolean {
  let creates = false;
  walk(node, (inner, fields) => {
    creates ||= fields.intoClause !== undefined || inner === "CreateTableAsStmt";
    return true;
  });
  return (
    /^(?:Select|Insert|Update|Delete|Merge|VariableSet|VariableShow|ConstraintsSet)Stmt$/.test(type) &&
    !creates &&
    !node.intoClause &&
    !at(node, "larg", "intoClause")
  );
}
