import { sqlEngineStarter } from "../parsers.ts";
import { TooComplex } from "../scene.ts";

export type SqlNode = { [field: string]: unknown };

interface Engine {
  _malloc(size: number): number;
  _free(pointer: number): void;
  _wasm_parse_query_raw(text: number): number;
  _wasm_free_parse_result(result: number): void;
  lengthBytesUTF8(text: string): number;
  stringToUTF8(text: string, pointer: number, size: number): void;
  UTF8ToString(pointer: number): string;
  getValue(pointer: number, type: "i32"): number;
}

let engine: Engine | undefined;

function parseToJson(running: Engine, sql: string): string | undefined {
  const text = Buffer.from(sql).toString(); // Unpaired surrogates would cut the text short.
  const size = running.lengthBytesUTF8(text) + 1;
  const input = running._malloc(size);
  running.stringToUTF8(text, input, size);
  const result = running._wasm_parse_query_raw(input);
  const failed = running.getValue(result + 8, "i32") !== 0;
  const json = failed ? undefined : running.UTF8ToString(running.getValue(result, "i32"));
  running._free(input);
  running._wasm_free_parse_result(result);
  return json;
}

export interface ParsedStatement {
  stmt: SqlNode;
  /** In bytes. The last statement has no length unless a semicolon ends it. */
  stmt_location?: number;
  stmt_len?: number;
}

/** The statements in a text, as PostgreSQL's own parser sees them, or undefined if it refuses them. */
export function parseStatements(sql: string): ParsedStatement[] | undefined {
  if (sql.includes("\0")) return undefined;
  engine ??= sqlEngineStarter()() as Engine;
  try {
    const json = parseToJson(engine, sql);
    const tree: { stmts?: ParsedStatement[] } | undefined = json && JSON.parse(json);
    return tree && (tree.stmts ?? []);
  } catch {
    engine = undefined; // A stack overflow leaves the instance corrupt.
    throw new TooComplex("its SQL nests too deeply");
  }
}

/** The value at a path of fields, if there is one. */
export function at(node: unknown, ...path: (string | number)[]): unknown {
  let value = node;
  for (const field of path) value = (value as SqlNode | undefined)?.[field];
  return value;
}

export function listAt(node: unknown, ...path: string[]): unknown[] {
  const value = at(node, ...path);
  return Array.isArray(value) ? value : [];
}

export function textAt(node: unknown, ...path: (string | number)[]): string | undefined {
  const value = at(node, ...path);
  return typeof value === "string" ? value : undefined;
}

/** Visits every typed node, without recursion. Returning false skips what lies below it. */
export function walk(root: unknown, visit: (type: string, node: SqlNode) => boolean): void {
  const pending = [root];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    for (const [field, value] of Object.entries(next as SqlNode).reverse()) {
      if (typeof value !== "object" || value === null) continue;
      const isType = field >= "A" && field < "a";
      if (!isType || visit(field, value as SqlNode)) pending.push(value);
    }
  }
}
