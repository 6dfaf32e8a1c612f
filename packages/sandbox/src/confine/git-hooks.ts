import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { git, outsideGitFolder } from "../git.ts";
import { resolved, statIfThere } from "../paths.ts";
import type { Circumstances } from "./needs.ts";

/** Whether a commit here would run the project's code, and whether it needs a signing key. */
export async function gitHooksIn(workspace: string): Promise<Circumstances["git"]> {
  const { stdout } = await git(workspace, ["config", "--get-regexp", String.raw`^(core\.hookspath|commit\.gpgsign)$`]);
  const settings = new Map(
    stdout
      .toString()
      .split("\n")
      .map((line) => [line.split(" ", 1)[0], line.replace(/^\S* ?/, "")]),
  );
  const named = settings.get("core.hookspath")?.replace(/^~(?=\/)/, process.env.HOME ?? "~");
  const folder = resolved(
    named ? resolve(workspace, named) : join(outsideGitFolder(workspace) ?? join(workspace, ".git"), "hooks"),
  );
  const hooks = folder && statIfThere(folder)?.isDirectory() ? readdirSync(folder) : [];
  return {
    hasHooks: hooks.some((name) => !name.endsWith(".sample")),
    signs: /^(?:true|yes|on|1|)$/i.test(settings.get("commit.gpgsign") ?? "false"),
  };
}
