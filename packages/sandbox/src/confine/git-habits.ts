import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { git, outsideGitFolder } from "../git.ts";
import { resolved, statIfThere } from "../paths.ts";
import type { Circumstances } from "./needs.ts";

const SETTINGS = String.raw`^(core\.hookspath|commit\.gpgsign|remote\..*\.url|credential\..*helper)$`;

/** What git would run and need in this repository. */
export async function gitHabitsIn(workspace: string): Promise<Circumstances["git"]> {
  const lines = (await git(workspace, ["config", "--get-regexp", SETTINGS])).stdout.toString().split("\n");
  const valuesOf = (key: RegExp): string[] =>
    lines.filter((line) => key.test(line)).map((line) => line.replace(/^\S* ?/, ""));
  const named = valuesOf(/^core\./)
    .at(-1)
    ?.replace(/^~(?=\/)/, process.env.HOME ?? "~");
  const own = resolved(
    named ? resolve(workspace, named) : join(outsideGitFolder(workspace) ?? join(workspace, ".git"), "hooks"),
  );
  // Husky has a stub for every hook in `_`, and the real ones beside that.
  const folder = own && basename(own) === "_" ? dirname(own) : own;
  const needsSignIn = (url: string): boolean =>
    /^https?:/.test(url) ? valuesOf(/^credential\./).some(Boolean) : /^ssh:|^[^/]+:(?!\/\/)/.test(url);
  return {
    hooks: folder && statIfThere(folder)?.isDirectory() ? readdirSync(folder) : [],
    signs: /^(?:true|yes|on|1|)$/i.test(valuesOf(/^commit\./).at(-1) ?? "false"),
    signsIn: valuesOf(/^remote\./).some(needsSignIn),
  };
}
