import type { z } from "zod";
import { FINAL_STATES, jsonSchemas, MAX_NESTING, MAX_PROPOSAL_BYTES } from "#protocol";

type Schema = z.core.JSONSchema.JSONSchema;

export const PYTHON_TYPES_PATH = "packages/python/src/holdpoint_client/types.py";

const SCALARS: Record<string, string> = {
  string: "str",
  integer: "int",
  number: "float",
  boolean: "bool",
  null: "None",
};
/** Types are named after their field, but for these. */
const NAMES: Record<string, string> = {
  Code: "ErrorCode",
  Contents: "PathContents",
  Error: "ErrorDetail",
  Files: "ChangedItem",
  Effects: "Effect",
  Folders: "Folder",
  Instructions: "InstructionFile",
  List: "ChangeList",
  Observed: "Observation",
  Pushes: "Push",
  Reasons: "Reason",
  Stdin: "StoredBytes",
  Stdout: "StoredBytes",
  Stderr: "StoredBytes",
};
const NAMED_ENUMS = ["State", "Risk", "Verdict", "ErrorCode"];
const KEYWORDS = ["from", "in", "is", "as", "if", "for", "not", "class", "import", "global", "pass", "with"];

const pascal = (text: string): string => text.replace(/(?:^|_)(\w)/g, (_, letter: string) => letter.toUpperCase());
const literal = (value: unknown): string =>
  typeof value === "boolean" ? pascal(String(value)) : JSON.stringify(value);
const docstring = (text: string): string => `    """${JSON.stringify(text).slice(1, -1)}"""`;

/** Collects Python definitions, each after those that it uses. */
class Definitions {
  readonly byName = new Map<string, string>();

  /** Two different types that would share a name are told apart by the type that holds the second. */
  #define(names: string[], write: (name: string) => string): string {
    const name = names.find((each) => [undefined, write(each)].includes(this.byName.get(each)));
    if (!name) throw new Error(`Two Python types would be named ${names[0]}. Add one of them to NAMES.`);
    this.byName.set(name, write(name));
    return name;
  }

  #typedDict({ properties = {}, required = [] }: Schema, hint: string, owner: string): string {
    const schemas = properties as Record<string, Schema>;
    const tags = [schemas.kind?.const, schemas.op?.const].filter((tag) => typeof tag === "string");
    const own = tags.length > 0 ? `${tags.map(pascal).join("")}Action` : hint;
    const fields = Object.entries(schemas).map(([key, field]) => {
      const type = this.typeOf(field, NAMES[pascal(key)] ?? pascal(key), own);
      return { key, type: required.includes(key) ? type : `NotRequired[${type}]`, about: field.description };
    });
    return this.#define([own, `${owner}${own}`], (name) => {
      if (fields.some(({ key }) => KEYWORDS.includes(key))) {
        const entries = fields.map(({ key, type }) => `    "${key}": ${type},`);
        return [`${name} = TypedDict("${name}", {`, ...entries, "})"].join("\n");
      }
      const lines = fields.flatMap(({ key, type, about }) => [
        `    ${key}: ${type}`,
        ...(about ? [docstring(about)] : []),
      ]);
      return [`class ${name}(TypedDict):`, ...lines].join("\n");
    });
  }

  typeOf(schema: Schema, hint: string, owner = ""): string {
    // The action in a status is one to propose, so it takes the proposal's type.
    if (hint === "Action" && this.byName.has(hint)) return hint;
    const inner = (part: unknown): string => this.typeOf(part as Schema, hint, owner);
    const alias = (type: string): string => this.#define([hint], (name) => `${name}: TypeAlias = ${type}`);
    const alternatives =
      schema.anyOf ?? schema.oneOf ?? (Array.isArray(schema.type) && schema.type.map((type) => ({ type })));
    if (alternatives) {
      const union = alternatives.map((each) => this.typeOf(each, hint === "Action" ? "" : hint, owner)).join(" | ");
      return hint === "Action" ? alias(union) : union;
    }
    const values = schema.enum ?? (schema.const !== undefined && [schema.const]);
    if (values) {
      const type = `Literal[${values.map(literal).join(", ")}]`;
      return NAMED_ENUMS.includes(hint) ? alias(type) : type;
    }
    if (schema.properties) return this.#typedDict(schema, hint, owner);
    if (schema.type === "object")
      return `Mapping[${inner(schema.propertyNames)}, ${inner(schema.additionalProperties)}]`;
    if (schema.type === "array") return `Sequence[${inner(schema.prefixItems?.[0] ?? schema.items)}]`;
    const scalar = Object.keys(schema).length === 0 ? "Any" : SCALARS[String(schema.type)];
    if (!scalar) throw new Error(`There is no Python type for ${JSON.stringify(schema)}.`);
    return scalar;
  }
}

/** The Python client's types and limits, from the published schemas. */
export function pythonTypes(): string {
  const definitions = new Definitions();
  const { status = {}, proposal = {}, report = {}, error = {} } = jsonSchemas();
  definitions.typeOf(proposal, "Proposal");
  definitions.typeOf(status, "Status");
  definitions.typeOf(report, "Report");
  definitions.typeOf(error, "ErrorReply");
  const head = `# Generated from the published JSON Schemas by \`npm run build:python-types\`. Do not edit.
"""What agents and Holdpoint say to each other. Each is a plain dict, with the protocol's own field names."""

from collections.abc import Mapping, Sequence
from typing import Any, Final, Literal, NotRequired, TypeAlias, TypedDict

MAX_PROPOSAL_BYTES: Final = ${MAX_PROPOSAL_BYTES}
MAX_NESTING: Final = ${MAX_NESTING}
FINAL_STATES: Final = (${FINAL_STATES.map(literal).join(", ")})`;
  return `${[head, ...definitions.byName.values()].join("\n\n\n")}\n`;
}
