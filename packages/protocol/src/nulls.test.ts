import { expect, test } from "vitest";
import { z } from "zod";
import {
  actionDigest,
  ballotSchema,
  jsonSchemas,
  newAgentSchema,
  personChangeSchema,
  personSchema,
  proposalSchema,
  reportSchema,
  statusRequestSchema,
  stopRequestSchema,
  takingNull,
  validate,
} from "./index.ts";

const action = { kind: "shell", command: "ls" };
const read = (schema, value) => validate(schema, value, "request");
const published = (schema) => z.fromJSONSchema(takingNull(z.toJSONSchema(schema, { io: "input" })));

test.each([
  ["proposal", proposalSchema, { action }],
  ["compiled proposal", z.compile(proposalSchema, { strict: true }), { action }],
  ["report", reportSchema, { id: "a", exitCode: 0 }],
  ["status request", statusRequestSchema, { id: "a" }],
  ["person", personSchema, { name: "ann", roles: [] }],
  ["change to a person", personChangeSchema, {}],
  ["agent", newAgentSchema, { name: "bot" }],
  ["vote", ballotSchema, { choice: "approve" }],
  ["stop", stopRequestSchema, { agent: "bot" }],
])("every optional field of a %s may be null", (_name, schema, least) => {
  const spelt = { ...Object.fromEntries(Object.keys(schema.shape).map((key) => [key, null])), ...least };
  expect(read(schema, spelt)).toStrictEqual(read(schema, least));
  expect(published(schema).safeParse(spelt).success).toBe(true);
});

test("so may those within it, and the digest is the same", () => {
  const sql = { kind: "sql", statement: "select 1" };
  const spelt = {
    action: {
      kind: "batch",
      parts: [
        { ...action, stdin: null },
        { ...sql, parameters: null },
      ],
    },
    context: { cwd: "/w", branch: null },
    facts: { contents: { a: { files: 1, unrestorable: 0, edited: null } }, places: { p: { host: null } } },
    policy_context: { level: null, permissions: { networkAccess: null } },
  };
  const plain = {
    action: { kind: "batch", parts: [action, sql] },
    context: { cwd: "/w" },
    facts: { contents: { a: { files: 1, unrestorable: 0 } }, places: { p: {} } },
    policy_context: { permissions: {} },
  };
  const digest = (proposal) => actionDigest({ ...read(proposalSchema, proposal), agent: "a", execute: false });
  expect(read(proposalSchema, spelt)).toStrictEqual(plain);
  expect(digest(spelt)).toBe(digest(plain));
  expect(z.fromJSONSchema(jsonSchemas().proposal).safeParse(spelt).error).toBeUndefined();
});

test.each([
  {
    kind: "tool",
    server: "s",
    name: "n",
    arguments: { a: null, b: [null, { stdin: null }] },
    annotations: { c: null },
  },
  { kind: "sql", statement: "select $1", parameters: [null] },
])("a null in the data of a $kind action stays", (given) => {
  expect(read(proposalSchema, { action: given, id: null })).toStrictEqual({ action: given });
});

test.each([
  [{ action: null }, "action"],
  [{ action: { kind: "shell", command: null } }, "action.command"],
  [{ action, aproval_required: null }, "unknown field aproval_required"],
  [{ action, constructor: null }, "unknown field constructor"],
  [{ action, allowed_tools: [null] }, "allowed_tools.0"],
  [{ action, policy_context: { permissions: { netwrok: null } } }, "policy_context"],
  [{ action: { kind: "http", method: "GET", url: "u", headers: { a: null } } }, "action.headers.a"],
])("%j is still refused", (proposal, cause) => {
  expect(() => read(proposalSchema, proposal)).toThrow(cause);
  expect(z.fromJSONSchema(jsonSchemas().proposal).safeParse(proposal).success).toBe(false);
});

test("null brings a field's default, and is never coerced to 0", () => {
  const schema = z.object({ limit: z.coerce.number().default(50), after: z.coerce.number().optional() });
  expect(read(schema, { limit: null, after: null })).toStrictEqual({ limit: 50 });
});
