// Most languages write an unset field as null. In a request it means the same as leaving the field out.
import type { z } from "zod";

type Schema = z.core.$ZodType;
type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const definitionOf = (schema: Schema): z.core.$ZodTypes["_zod"]["def"] => (schema as z.core.$ZodTypes)._zod.def;

/** Whether null is a value of its own here, rather than another spelling of "absent". */
function holdsNull(schema: Schema): boolean {
  const definition = definitionOf(schema);
  if (["null", "nullable", "unknown", "any"].includes(definition.type)) return true;
  if (definition.type === "union") return definition.options.some(holdsNull);
  return "innerType" in definition && holdsNull(definition.innerType);
}

function inFields(value: Fields, schemaOf: (key: string) => Schema | undefined, isPartial = false): Fields {
  const kept = Object.entries(value).flatMap(([key, field]) => {
    const schema = schemaOf(key);
    if (!schema) return [[key, field]];
    const isUnset = field === null && (isPartial || schema._zod.optin !== undefined) && !holdsNull(schema);
    return isUnset ? [] : [[key, withoutUnsetFields(schema, field)]];
  });
  return Object.fromEntries(kept);
}

/** The alternative that a value is meant as: the one with its tag, or else the first that takes it. */
function alternativeFor(definition: z.core.$ZodUnionDef, value: object): Schema | undefined {
  const { options, discriminator } = definition as z.core.$ZodDiscriminatedUnionDef;
  return options.find((option) =>
    discriminator
      ? option._zod.propValues?.[discriminator]?.has(Reflect.get(value, discriminator))
      : (option as z.ZodType).safeParse(withoutUnsetFields(option, value)).success,
  );
}

/** A copy without the optional fields that are null. It follows the schema, so a null in a caller's data stays. */
export function withoutUnsetFields(schema: Schema, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const definition = definitionOf(schema);
  switch (definition.type) {
    case "object": {
      const { shape } = definition;
      return isFields(value) ? inFields(value, (key) => (Object.hasOwn(shape, key) ? shape[key] : undefined)) : value;
    }
    case "record": {
      const { keyType, valueType } = definition;
      if (!isFields(value) || definitionOf(valueType).type === "unknown") return value;
      // Keys from a fixed list are optional fields. Any others are the caller's data.
      const keys = definitionOf(keyType);
      if (keys.type !== "enum") return inFields(value, () => valueType);
      return inFields(value, (key) => (Object.values(keys.entries).includes(key) ? valueType : undefined), true);
    }
    case "array":
      return Array.isArray(value) ? value.map((item) => withoutUnsetFields(definition.element, item)) : value;
    case "union": {
      const alternative = alternativeFor(definition, value);
      return alternative ? withoutUnsetFields(alternative, value) : value;
    }
    case "pipe":
      return withoutUnsetFields(definition.in, value);
    default:
      return "innerType" in definition ? withoutUnsetFields(definition.innerType, value) : value;
  }
}

type JsonSchema = z.core.JSONSchema.JSONSchema;

function orNull({ description, ...schema }: JsonSchema): JsonSchema {
  const alternatives = schema.anyOf ?? [schema];
  const anyOf = [...alternatives.filter(({ type }) => type !== "null"), { type: "null" as const }];
  return { ...(description && { description }), ...(schema.anyOf && schema), anyOf };
}

/** A request's JSON Schema, which also takes what `withoutUnsetFields` leaves out. */
export function takingNull(schema: JsonSchema): JsonSchema {
  const { properties, required = [], additionalProperties, propertyNames, items, anyOf, oneOf } = schema;
  const result = { ...schema };
  if (properties) {
    const fields = Object.entries(properties as Record<string, JsonSchema>);
    result.properties = Object.fromEntries(
      fields.map(([key, field]) => [key, required.includes(key) ? takingNull(field) : orNull(takingNull(field))]),
    );
  }
  if (isFields(additionalProperties)) {
    const isPartial = isFields(propertyNames) && propertyNames.enum && required.length === 0;
    const values = takingNull(additionalProperties);
    result.additionalProperties = isPartial ? orNull(values) : values;
  }
  if (isFields(items)) result.items = takingNull(items);
  if (anyOf) result.anyOf = anyOf.map(takingNull);
  if (oneOf) result.oneOf = oneOf.map(takingNull);
  return result;
}
