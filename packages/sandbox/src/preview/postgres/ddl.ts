// What the tree of a statement that changes the schema says: its subjects, and the lock that it takes.
import { at, listAt, type SqlNode, textAt } from "#effects";
import type { Statement } from "./statements.ts";

export const LOCKS = {
  all: "blocks reads and writes (ACCESS EXCLUSIVE)",
  writes: "blocks writes (SHARE ROW EXCLUSIVE)",
  share: "blocks writes (SHARE)",
  none: "blocks neither reads nor writes (SHARE UPDATE EXCLUSIVE)",
};
type Lock = keyof typeof LOCKS;

const LIGHT_ALTERATION =
  /^AT_(?:ValidateConstraint|SetStatistics|(?:Set|Reset)(?:Rel)?Options|ClusterOn|DropCluster|AttachPartition)$/;
/** They change the schema or settings, and no rows. */
const DEFINES =
  /^(?:Create|Alter|Drop|Define|Grant|Comment|Rename|Index|View|Rule|CompositeType|Vacuum|Cluster|Reindex|Variable|ConstraintsSet|Lock|SecLabel|Discard)/;

export function relationName(relation: unknown): string[] {
  return [textAt(relation, "schemaname"), textAt(relation, "relname")].filter((part) => part !== undefined);
}

/** The relations that it names as its subjects, each in its parts. */
export function subjectsOf({ type, node }: Statement): string[][] {
  const partsOf = (object: unknown): string[] =>
    (at(object, "String")
      ? [object]
      : [
          ...listAt(object, "List", "items"),
          ...listAt(object, "TypeName", "names"),
          ...listAt(object, "ObjectWithArgs", "objname"),
        ]
    ).map((part) => textAt(part, "String", "sval") ?? "");
  if (type === "DropStmt") return listAt(node, "objects").map(partsOf);
  const relations = [
    node.relation,
    node.view,
    at(node, "into", "rel"),
    ...listAt(node, "relations").map((each) => at(each, "RangeVar")),
  ];
  return [...relations.map(relationName), node.dbname ? [String(node.dbname)] : []].filter((parts) => parts.length > 0);
}

export const alterationsOf = (node: SqlNode): SqlNode[] =>
  listAt(node, "cmds").map((command) => at(command, "AlterTableCmd") as SqlNode);

export function lockOf({ type, node, standsAlone }: Statement): Lock | undefined {
  const isFull = listAt(node, "options").some((option) => at(option, "DefElem", "defname") === "full");
  const isConcurrent =
    node.concurrent || listAt(node, "params").some((option) => at(option, "DefElem", "defname") === "concurrently");
  if (isConcurrent || (type === "AlterTableStmt" && standsAlone) || (type === "VacuumStmt" && !isFull)) return "none";
  if (type === "IndexStmt" || type === "ReindexStmt") return "share";
  if (type === "CreateTrigStmt") return "writes";
  if (type === "DropStmt")
    return /TABLE|INDEX|VIEW|TRIGGER|POLICY|RULE|SCHEMA/.test(String(node.removeType)) ? "all" : undefined;
  if (type !== "AlterTableStmt")
    return /^(?:Truncate|Rename|Cluster|Vacuum|RefreshMatView|(?:Create|Alter)Policy|Rule|AlterObjectSchema)Stmt$/.test(
      type,
    )
      ? "all"
      : undefined;
  const locks = alterationsOf(node).map((command): Lock => {
    if (LIGHT_ALTERATION.test(String(command.subtype))) return "none";
    return /Trig/.test(String(command.subtype)) || at(command, "def", "Constraint", "contype") === "CONSTR_FOREIGN"
      ? "writes"
      : "all";
  });
  return (["all", "writes", "none"] as const).find((lock) => locks.includes(lock));
}

/** Whether only running it shows which rows it changes. */
export const mayChangeRows = ({ type }: Statement): boolean => type !== "TruncateStmt" && !DEFINES.test(type);
