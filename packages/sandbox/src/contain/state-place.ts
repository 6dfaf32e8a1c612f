// Where Terraform keeps local state. Outside the workspace it would seem empty, and what a run wrote would be lost.
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { changesElsewhere, type Effect, HoldpointError, isWithin } from "#protocol";
import { textOf } from "../gate/machine.ts";
import { resolved, statIfThere } from "../paths.ts";
import { TERRAFORM } from "./access.ts";

const IN_COMMAND = /\s--?(?:state(?:-out)?|backend-config[= ]["']?(?:path|workspace_dir))[= ]["']?([^\s"']+)/g;
const LOCAL_BACKEND =
  /^\s*(?:terraform\s*\{\s*)?backend\s+"local"\s*\{([^}]*)\}|"type":\s*"local",\s*"config":\s*\{([^}]*)\}/gm;
const SETTING = /\b(?:path|workspace_dir)"?\s*[=:]\s*"([^"]+)"/g;

function placesNamedIn(folder: string): string[] {
  const names = statIfThere(folder)?.isDirectory()
    ? readdirSync(folder).filter((name) => /\.(?:tf|tofu)$/.test(name))
    : [];
  const files = [...names, ".terraform/terraform.tfstate"].map((name) => join(folder, name));
  return files
    .flatMap((file) => (statIfThere(file)?.isFile() ? [...textOf(file).matchAll(LOCAL_BACKEND)] : []))
    .flatMap(([, configured, initialised]) => [...(configured ?? initialised ?? "").matchAll(SETTING)])
    .map(([, path = ""]) => path);
}

export function checkStatePlace(
  command: string,
  effects: Effect[],
  { cwd, workspace, roots }: { cwd: string; workspace: string; roots: string[] },
): void {
  const flagged = [...command.matchAll(IN_COMMAND)].map(([, path = ""]) => path.replace(/^~/, "/~"));
  for (const effect of effects.filter(
    ({ kind, program = "" }) => kind.startsWith("infra.") && TERRAFORM.test(program),
  )) {
    const folder = effect.place?.folder ? resolve(workspace, effect.place.folder) : cwd;
    const usual = changesElsewhere(effect) ? ["terraform.tfstate"] : [];
    const paths = [...usual, ...flagged, ...placesNamedIn(folder)].map((path) => resolve(folder, path));
    const outside = paths.find((path) => !roots.some((root) => isWithin(resolved(path) ?? path, root)));
    if (outside)
      throw new HoldpointError(
        "invalid_request",
        `Terraform's state, ${outside}, lies outside the workspace, where it could be neither read nor kept. Move it in, or have an operator add its folder to workspace.folders.`,
      );
  }
}
