// Whether a write can have an effect that a rollback does not take back, through a trigger, a rule or a default.
import type { Connection } from "./connection.ts";

const MOST_ROUNDS = 10;
const ACTS_OUTSIDE =
  /\b(?:dblink\w*|https?(?:_\w+)?\s*\(|pg_background\w*|setval|lo_export|pg_(?:terminate|cancel)_backend|pg_file_\w+|pg_reload_conf|to\s+program|from\s+program|aws_(?:lambda|s3)|(?:alter|drop)\s+(?:table|index|schema|view|sequence|type)|refresh\s+materialized|(?:lock|reindex|truncate)\s+(?!(?:on|or)\b)[\w"])/i;
/** Volatile functions in C that only compute. */
const COMPUTES =
  /^(?:uuid_generate_\w+|gen_random_\w+|gen_salt|pgp_\w+|moddatetime|insert_username|autoinc|tsvector_\w+)$/;

/** The relations with these names, and those that a write to them reaches: children, and tables that refer to them. */
const RELATIONS = `
  WITH RECURSIVE reached(id) AS (
    SELECT oid FROM pg_catalog.pg_class WHERE lower(relname) = ANY($1) AND relkind IN ('r', 'p', 'v', 'f') AND relnamespace <> 'pg_catalog'::regnamespace
    UNION SELECT next FROM reached JOIN (
      SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
      UNION ALL SELECT confrelid, conrelid FROM pg_catalog.pg_constraint
        WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))) AS link(first, next) ON first = id)
  SELECT relname AS name, relkind = 'f' AS "isForeign", concat_ws(' ',
    (SELECT string_agg(proname, ' ') FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc p ON p.oid = tgfoid
      WHERE tgrelid = id AND NOT tgisinternal AND tgenabled <> 'D'),
    (SELECT string_agg(pg_get_ruledef(oid), ' ') FROM pg_catalog.pg_rewrite WHERE ev_class = id),
    (SELECT string_agg(pg_get_expr(adbin, adrelid), ' ') FROM pg_catalog.pg_attrdef WHERE adrelid = id),
    (SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_catalog.pg_constraint WHERE conrelid = id AND contype = 'c')) AS code
  FROM reached JOIN pg_catalog.pg_class c ON c.oid = id`;

const FUNCTIONS = `
  SELECT proname AS name, lanname IN ('sql', 'plpgsql') AS "isReadable", provolatile = 'v' AS "isVolatile",
    CASE WHEN lanname = 'sql' AND prosrc = '' THEN pg_get_functiondef(p.oid) ELSE prosrc END AS code
  FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
  WHERE lower(proname) = ANY($1) AND pronamespace <> 'pg_catalog'::regnamespace`;

/**
 * Follows every name in the statement, and in the code that those lead to. It errs toward finding something. `seen`
 * has the names that earlier statements have led to.
 */
export async function effectOutside(
  connection: Connection,
  text: string,
  seen: Set<string>,
): Promise<string | undefined> {
  if (/\bsetval\s*\(/i.test(text)) return "It sets a sequence, which a rollback does not take back.";
  // A quote inside a comment or another kind of string would pair the others wrongly.
  let texts = [/--|\/\*|\$\w*\$|\\|"[^"]*'[^"]*"/.test(text) ? text : text.replace(/'[^']*'/g, "")];
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const names = texts.flatMap((each) => [
      ...(each.match(/[\p{L}_][\p{L}\d_$]*/gu) ?? []),
      ...(each.match(/(?<=")[^"]{1,63}(?=")/g) ?? []),
    ]);
    const words = [...new Set(names.map((name) => name.toLowerCase()))].filter((word) => !seen.has(word));
    if (words.length === 0) return undefined;
    for (const word of words) seen.add(word);
    const relations = await connection.rows<{ name: string; isForeign: boolean; code: string }>(RELATIONS, words);
    const functions = await connection.rows<{ name: string; isReadable: boolean; isVolatile: boolean; code: string }>(
      FUNCTIONS,
      words,
    );
    const foreign = relations.find(({ isForeign }) => isForeign);
    if (foreign) return `It reaches the foreign table ${foreign.name}, whose server may not roll back.`;
    const acting =
      functions.find(({ name, isReadable, isVolatile, code }) =>
        isReadable ? ACTS_OUTSIDE.test(code) : isVolatile && !COMPUTES.test(name),
      ) ?? relations.find(({ code }) => ACTS_OUTSIDE.test(code));
    if (acting) return `It reaches ${acting.name}, whose code may act outside the transaction or lock a table.`;
    texts = [...relations, ...functions.filter(({ isReadable }) => isReadable)].map(({ code }) => code);
  }
  return "Its triggers and functions lead further than can be followed.";
}
