import { z } from "zod";
import { settingsSchema } from "../schema/policy.ts";

type JsonSchema = Record<string, unknown>;

/** Lets editors accept the short forms that fields mark: one value for a list, and one word for a block. */
function withShortForms(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withShortForms);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, child]) => [key, withShortForms(child)]);
  const { oneOrMany, shorthand, ...schema }: JsonSchema = Object.fromEntries(entries);
  if (!oneOrMany && !shorthand) return schema;
  const { description, ...long } = schema;
  return { description, anyOf: [long, oneOrMany ? long.items : { enum: shorthand }] };
}

/** The policy file as JSON Schema, for completion and checks in editors. */
export function policyJsonSchema(): JsonSchema {
  const generated = z.toJSONSchema(settingsSchema, { io: "input", target: "draft-7", unrepresentable: "any" });
  const { $schema, properties, ...settings } = withShortForms(generated) as JsonSchema & { properties: JsonSchema };
  const keys = Object.keys(properties).map((key) => [key, { $ref: `#/properties/${key}` }]);
  const spec = { ...settings, properties: Object.fromEntries(keys) };
  const descriptive = { $schema: { type: "string" }, apiVersion: {}, kind: {}, metadata: {} };
  return { $schema, title: "Holdpoint policy", ...settings, properties: { ...properties, ...descriptive, spec } };
}
