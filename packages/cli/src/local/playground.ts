import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { cacheDir } from "#client/search-path";
import { hasCode } from "../state-folder.ts";

const FILES = {
  "README.md": "A scratch workspace for trying Holdpoint. Missing files come back at the next start.\n",
  "src/greet.js": "export const greet = (name) => `Hello, ${name}`;\n",
  "src/index.js": 'import { greet } from "./greet.js";\n\nconsole.log(greet("world"));\n',
};

/** A small workspace that is safe to break. It keeps its path, so that pending requests outlive a restart. */
export async function preparePlayground(): Promise<string> {
  const workspace = join(cacheDir(), "playground");
  for (const [name, text] of Object.entries(FILES)) {
    const path = join(workspace, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: "wx" }).catch(
      (error: unknown) => hasCode(error, "EEXIST") || Promise.reject(error),
    );
  }
  return workspace;
}
