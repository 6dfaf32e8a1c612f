import { writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";

const folder = process.env.TEST_TOOLS ?? "";
const reachesOut = Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal));
if (!folder || reachesOut) throw new Error("Run these with `npm run test:hosts`, which leaves them only loopback.");

export const toolPath = (path: string) => join(folder, "node_modules", path);

/** Imports a package as a project that depends on it would. */
export function importTool(name: string) {
  const module = toolPath(`${name.replaceAll(/\W/g, "-")}.mjs`);
  writeFileSync(module, `export * from ${JSON.stringify(name)};`);
  return import(module);
}
