// Which repository git, or a forge's client, reaches.
import { UNSEEN } from "#protocol";
import { resolvePath } from "../files/paths.ts";
import type { Scene } from "../scene.ts";
import { isKnown, UNKNOWN } from "../text.ts";
import { repositoryOf } from "./address.ts";
import { type Invocation, stated } from "./sources.ts";
import { perhapsStill } from "./switches.ts";

/** The remote that a git command names. Other programs use the repository's usual one. */
function remoteNamed({ call }: Invocation): string {
  return call.program === "git" ? (call.operands[0] ?? call.value("--repo") ?? "") : "";
}

/** The repository that the command names in place of the one that it runs in. */
export function gitFolder(invocation: Invocation, scene: Scene): string | undefined {
  const [folder] = stated(invocation, scene, "--git-dir GIT_DIR");
  return folder && resolvePath(scene, folder);
}

/** What chooses the remote of a push that names none, where the action has changed it: "BRANCH REMOTE". */
function tracking(invocation: Invocation, { reading: { branch = "", upstream = "" } }: Scene): string {
  const isBare = invocation.call.program === "git" && !remoteNamed(invocation);
  return isBare && (branch || upstream) ? `${branch} ${upstream}` : "";
}

export function remoteToLookUp(invocation: Invocation, scene: Scene): string {
  const tracked = tracking(invocation, scene);
  return remoteNamed(invocation) || (isKnown(tracked) ? tracked : "");
}

/** Settings that change where a remote leads, and those that choose one for a push that names none. */
export const MOVES_REMOTE = /^(?:remote\..*\.(?:push)?url|url\..*|include.*)$/i;
export const CHOOSES_REMOTE = /^(?:branch\..*\.(?:push)?remote|remote\.pushdefault)$/i;

function overridesRemotes(invocation: Invocation, scene: Scene): boolean {
  const pairs = invocation.call.program === "git" ? invocation.call.values("-c --config-env") : [];
  const names = pairs.map((pair) => pair.split("=", 1)[0] ?? "");
  return (
    names.some((name) => MOVES_REMOTE.test(name) || (CHOOSES_REMOTE.test(name) && !remoteNamed(invocation))) ||
    stated(invocation, scene, "GIT_CONFIG_GLOBAL GIT_CONFIG_KEY_* GIT_CONFIG_PARAMETERS").length > 0
  );
}

/** `usual` is what the settings said before the action. A part of it that moves a remote may also fail. */
export function repositoryReached(invocation: Invocation, scene: Scene, usual = UNSEEN): string {
  const remote = remoteNamed(invocation);
  const isHere = scene.elsewhere === undefined;
  const moved = [...(isHere ? scene.reading.remotes : [])]
    .filter(([name]) => !remote || name === remote || !isKnown(name))
    .map(([, address]) => repositoryOf(address));
  if (moved.length > 0) return [...new Set([...moved, usual, UNKNOWN])].filter((name) => name !== UNSEEN).join(" or ");
  const named = remote && (usual === UNSEEN || !isKnown(remote)) ? repositoryOf(remote) : usual;
  const isOpen =
    overridesRemotes(invocation, scene) ||
    (isHere && (scene.reading.rewritten.has("git") || !isKnown(tracking(invocation, scene))));
  return isOpen ? perhapsStill(named) : named;
}
