import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import {
  actionSchema,
  contextSchema,
  decisionSchema,
  ERROR_STATUS,
  effectSchema,
  measuredSchema,
  proposalSchema,
  statusSchema,
} from "#protocol";

type Schema = z.core.JSONSchema._JSONSchema;

const SOURCE = "packages/client/src";
const WIRE_TYPES = {
  Action: actionSchema,
  Context: contextSchema,
  Decision: decisionSchema,
  Effect: effectSchema,
  Proposal: proposalSchema,
  Measured: measuredSchema,
  Status: statusSchema,
};

function objectType({ properties, required = [], additionalProperties = true }: Exclude<Schema, boolean>): string {
  if (!properties) return `Record<string, ${typeOf(additionalProperties)}>`;
  const fields = Object.entries(properties).map(([name, field]) => {
    const comment = typeof field === "object" && field.description ? `/** ${field.description} */\n` : "";
    return `${comment}${JSON.stringify(name)}${required.includes(name) ? "" : "?"}: ${typeOf(field)};\n`;
  });
  return `{\n${fields.join("")}}`;
}

function typeOf(schema: Schema): string {
  if (typeof schema === "boolean") return "unknown";
  const values = schema.const === undefined ? schema.enum : [schema.const];
  const choices = values?.map((value) => JSON.stringify(value)) ?? (schema.oneOf ?? schema.anyOf)?.map(typeOf);
  if (choices) return choices.join(" | ");
  if (schema.type === "array") return `Array<${typeOf([schema.items ?? true].flat()[0] ?? true)}>`;
  if (schema.type === "object") return objectType(schema);
  return schema.type === "integer" ? "number" : [schema.type ?? "unknown"].flat().join(" | ");
}

/** The protocol's types, written out from their schemas. */
function wireDeclarations(): string {
  const types = Object.entries(WIRE_TYPES).map(
    ([name, schema]) => `export type ${name} = ${typeOf(z.toJSONSchema(schema))};\n`,
  );
  return `${types.join("")}export declare class HoldpointError extends Error {
readonly code: ${typeOf({ enum: Object.keys(ERROR_STATUS) })};
constructor(code: HoldpointError["code"], message: string);
}\n`;
}

/** Writes the declarations that can be reached from these modules of the client, and no others. */
export function writeClientTypes(modules: string[], folder: string): void {
  const emitted = mkdtempSync(join(tmpdir(), "holdpoint-types-"));
  const flags = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--rootDir", ".", "--outDir", emitted];
  // Internal files need not be fit for declarations. If a public one is not, it is missing below.
  spawnSync("npx", ["tsc", "--noCheck", ...flags]);
  const reached = new Set(modules);
  for (const module of reached) {
    const text = module === "wire" ? wireDeclarations() : readFileSync(join(emitted, SOURCE, `${module}.d.ts`), "utf8");
    for (const [, path = ""] of text.matchAll(/from "(.+)\.ts"/g)) reached.add(join(dirname(module), path));
    mkdirSync(dirname(join(folder, module)), { recursive: true });
    writeFileSync(join(folder, `${module}.d.mts`), text.replaceAll(/(from ".+)\.ts"/g, '$1.mjs"'));
  }
  rmSync(emitted, { recursive: true });
}
