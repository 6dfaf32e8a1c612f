import { heldNumber } from "#protocol";
import { isObject } from "../state.ts";

const PLAIN = /^(?!=\?base64\?)[\x21-\x7e](?:[\t\x20-\x7e]*[\x21-\x7e])?$/;

function headerValue(text: string): string {
  return PLAIN.test(text) ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/** The arguments that a tool's schema wants repeated as HTTP headers. A client on stdio sends none. */
export function paramHeaders(schema: unknown, value: unknown): [string, string][] {
  if (!isObject(schema) || value === undefined || value === null) return [];
  const { "x-mcp-header": name, properties } = schema;
  const text = typeof value === "object" ? heldNumber(value) : String(value);
  if (text !== undefined) return typeof name === "string" ? [[`mcp-param-${name}`, headerValue(text)]] : [];
  if (!isObject(properties) || !isObject(value)) return [];
  return Object.entries(properties).flatMap(([key, field]) => paramHeaders(field, value[key]));
}
