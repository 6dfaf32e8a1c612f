// Which repository git, or a forge's client, reaches.
import { EVERY, UNSEEN } from "#protocol";
import { resolvePath } from "../files/paths.ts";
import type { Scene } from "../scene.ts";
import { isKnown, UNKNOWN } from "../text.ts";
import { repositoryOf } from "./address.ts";
import { type Invocation, stated } from "./sources.ts";

/** The remote that a git command names. Other programs use the repository's usual one. */
function remoteNamed({ call }: Invocation): string {
  return call.program === "git" ? (call.operands[0] ?? call.value("--repo") ?? "") : "";
}

/** The repository that the command names in place of the one that it runs in. */
export function gitFolder(invocation: Invocation, scene: Scene): string | undefined {
  const [folder] = stated(invocation, scene, "--git-dir GIT_DIR");
  return folder && resolvePath(scene, folder);
}

/** After a switch of branch, a bare push may go to any remote, since each branch has its own. */
export function remoteToLookUp(invocation: Invocation, scene: Scene): string {
  const hasSwitched = invocation.call.program === "git" && scene.reading.branch !== undefined;
  return remoteNamed(invocation) || (hasSwitched ? EVERY : "");
}

function overridesRemotes(invocation: Invocation, scene: Scene): boolean {
  const settings = invocation.call.program === "git" ? invocation.call.values("-c --config-env") : [];
  return (
    settings.some((pair) => /^(?:remote|url|branch|include\w*)\./i.test(pair)) ||
    stated(invocation, scene, "GIT_CONFIG_GLOBAL GIT_CONFIG_KEY_* GIT_CONFIG_PARAMETERS").length > 0
  );
}

/** `usual` is what the settings said before the action. A part of it that moves a remote may also fail. */
export function repositoryReached(invocation: Invocation, scene: Scene, usual = UNSEEN): string {
  const remote = remoteNamed(invocation);
  if (overridesRemotes(invocation, scene)) return UNKNOWN;
  const moved = [...(scene.elsewhere === undefined ? scene.reading.remotes : [])]
    .filter(([name]) => !remote || name === remote || !isKnown(name))
    .map(([, address]) => repositoryOf(address));
  if (moved.length > 0)
    return [...new Set([...(remote || usual === UNSEEN ? [] : [usual]), ...moved, UNKNOWN])].join(" or ");
  return remote && (usual === UNSEEN || !isKnown(remote)) ? repositoryOf(remote) : usual;
}
