import type { Effect } from "#protocol";
import type { Scene } from "../scene.ts";
import { isKnown } from "../text.ts";
import { fileEffects } from "./file-effects.ts";

function concernOf(mode: string, recursive: boolean): string | undefined {
  if (!isKnown(mode)) return "to a mode that is only known at run time";
  if (mode.length > 64) return "to a mode that is too long to follow";
  if (/^0*[2-7][0-7]{3}$/.test(mode) || /[+=][rwxXt]*s/.test(mode)) return "so that it runs with its owner's rights";
  if (/^[0-7]*[2367]$/.test(mode) || /[ao][ugoa]*[+=][rxX]*w/.test(mode)) return "so that anyone may write to it";
  return recursive && (/^0*[0-3]?[0-7]{0,2}$/.test(mode) || /(?:^|[au])-[wx]*r/.test(mode))
    ? "so that its owner cannot read it"
    : undefined;
}

/** The effects of `chmod`. Making a script executable is everyday work; opening a file to everyone is not. */
export function modeEffects(scene: Scene, mode: string, path: string, recursive: boolean): Effect[] {
  const concern = concernOf(mode, recursive);
  const safer = "Give only the owner the right that is missing, such as `chmod u+x FILE`.";
  return fileEffects(scene, recursive ? "permissions-tree" : "permissions", path).map((made) =>
    concern && made.kind === "filesystem.permissions"
      ? { ...made, risk: "dangerous", why: `${made.why}, ${concern}`, safer }
      : made,
  );
}
