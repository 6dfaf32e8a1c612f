import { mkdir, writeFile } from "node:fs/promises";
import { jsonSchemas } from "#protocol";

export async function writeSchemas(): Promise<void> {
  await mkdir("dist/schemas");
  for (const [name, schema] of Object.entries(jsonSchemas())) {
    await writeFile(`dist/schemas/${name}.json`, `${JSON.stringify(schema, null, 2)}\n`);
  }
}
