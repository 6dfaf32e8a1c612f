// A project's hook names paths on this machine. Committed, it would deny every tool for the rest of the team, and
// `git stash -u` would take it away.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readText } from "../state.ts";

/** Has this clone ignore a file of the project for as long as it is there. */
export function excludeFromGit(project: string, file: string): void {
  const args = ["rev-parse", "--git-path", "info/exclude", "--show-prefix"];
  const { status, stdout } = spawnSync("git", args, { cwd: project, encoding: "utf8" });
  if (status !== 0) return;
  const [named = "", prefix = ""] = stdout.split("\n");
  const path = resolve(project, named);
  const entry = `# Holdpoint's hook\n/${prefix.replace(/[\\*?[]/g, "\\$&")}${file}\n`;
  const saved = readText(path) ?? "";
  const isWanted = existsSync(join(project, file));
  if (isWanted === saved.includes(entry)) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, isWanted ? saved.replace(/[^\n]$/, "$&\n") + entry : saved.replace(entry, ""));
}
