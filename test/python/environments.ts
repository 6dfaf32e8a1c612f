import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir } from "#client/search-path";
import { sha256 } from "#protocol";
import { installFromConda } from "../deploy/tools.ts";

const SHARED = ["httpx=0.28", "pytest=9"];

/** conda-forge cannot put both frameworks in one. `bare` has neither, and the oldest Python that the client supports. */
const ENVIRONMENTS = {
  bare: ["python=3.11", "pip", "hatchling=1", "ruff=0.16", "mypy=2.3"],
  langgraph: ["python=3.11", "langgraph=1.1", "langchain=1.2"],
  openai_agents: ["python=3.13", "openai-agents=0.10"],
};
export type Environment = keyof typeof ENVIRONMENTS;

/** The folder of an environment, which is made in Holdpoint's cache the first time. */
export function environment(name: Environment) {
  const [python, ...packages] = [...ENVIRONMENTS[name], ...SHARED];
  const prefix = join(cacheDir(), "test-tools", `python-${name}-${sha256([python, ...packages].join()).slice(0, 12)}`);
  if (!existsSync(join(prefix, "complete"))) {
    rmSync(prefix, { recursive: true, force: true });
    // Python compiles the few modules that the tests import.
    installFromConda(python, prefix, "--no-pyc", ...packages);
    writeFileSync(join(prefix, "complete"), "");
  }
  return prefix;
}
