import { mkdir, writeFile } from "node:fs/promises";
import { jsonSchemas } from "#protocol";
import { policyJsonSchema } from "#rules";

export async function writeSchemas(): Promise<void> {
  await mkdir("dist/schemas");
  for (const [name, schema] of Object.entries({ ...jsonSchemas(), policy: policyJsonSchema() })) {
    await writeFile(`dist/schemas/${name}.json`, `${JSON.stringify(schema, null, 2)}\n`);
  }
}
