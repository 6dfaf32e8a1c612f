import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { hostOf } from "../../hosts.ts";
import type { Scene } from "../../scene.ts";
import type { Call } from "../../spec/types.ts";
import { isKnown, matchesWildcard, UNKNOWN } from "../../text.ts";

/** By convention a team shares these branches, and a push to these remotes deploys. */
const LONG_LIVED = /^(?:develop(?:ment)?|trunk|staging|stable|prod|live|gh-pages|releases?(?:[/-]v?\d.*)?)$/;
const DEPLOYING_REMOTE = /^(?:heroku|dokku|prod|staging|live|deploy|azure)/;

/** The branch that is checked out, after any switch earlier in the same action. */
export function currentBranch(scene: Scene): string {
  scene.reading.requests?.surroundings.add("branch");
  const { facts, context, reading } = scene;
  const named = [facts.branch, context.branch].filter((branch) => branch !== undefined);
  const atStart = named.find((branch) => isProtected(scene, branch)) ?? named[0] ?? UNKNOWN;
  return reading.branch ?? (scene.elsewhere === undefined ? atStart : UNKNOWN);
}

function isProtected(scene: Scene, branch: string): boolean {
  return branch.includes("*") || scene.settings.protectedBranches.some((pattern) => matchesWildcard(pattern, branch));
}

function bareDestination(scene: Scene): string {
  scene.reading.requests?.surroundings.add("pushBranch");
  const [branch, upstream] = [currentBranch(scene), scene.facts.pushBranch];
  return upstream === undefined || scene.reading.branch !== undefined || isProtected(scene, branch) ? branch : upstream;
}

function refEffect(call: Call, refspec: string | undefined, host: string | undefined): Effect {
  const { scene } = call;
  const named = refspec
    ?.replace(/^\+/, "")
    .split(":")
    .at(-1)
    ?.replace(/^(?:refs\/)?heads\//, "");
  const branch =
    named === undefined ? bareDestination(scene) : /^(?:HEAD|@)$/.test(named) ? currentBranch(scene) : named || "*";
  const guarded = isProtected(scene, branch);
  const traits: Effect["traits"] = guarded ? ["protected-branch"] : [];
  const name = isKnown(branch) ? branch : "a branch that is not known here";
  if (call.has("-d --delete --prune") || /^\+?:./.test(refspec ?? "")) {
    return effect(scene, "git.rewrite", branch, `deletes ${name} from the remote`, { traits, host });
  }
  if (call.has("-f --force --force-with-lease --mirror") || refspec?.startsWith("+")) {
    const safer = "Push to a new branch, or add a commit instead of rewriting.";
    return effect(scene, "git.rewrite", branch, `overwrites the history of ${name} on the remote`, {
      traits,
      host,
      safer,
    });
  }
  if (/^(?:refs\/)?tags\/|^v?\d+\.\d+/.test(branch)) {
    return effect(scene, "git.push", branch, `publishes ${branch}, which may start a release`, {
      risk: "dangerous",
      host,
    });
  }
  const shared = LONG_LIVED.test(branch) || DEPLOYING_REMOTE.test(call.operands[0] ?? "");
  const risk = guarded || shared || !isKnown(branch) || host !== undefined ? "dangerous" : "warning";
  const safer = guarded
    ? "Push a new branch and open a pull request."
    : isKnown(branch)
      ? undefined
      : "Name the branch: `git push origin NAME`.";
  return effect(scene, "git.push", branch, `pushes to ${guarded ? "the protected branch " : ""}${name}`, {
    risk,
    traits,
    host,
    safer,
  });
}

export function pushEffects(call: Call): Effect[] {
  if (call.has("-n --dry-run"))
    return [effect(call.scene, "git.read", "git push", "only shows what would be pushed", { network: true })];
  const [remote = "", ...given] = call.operands;
  const refspecs: (string | undefined)[] = [...given];
  if (call.has("--all --branches --mirror")) refspecs.push("*");
  if (call.has("--tags --follow-tags")) refspecs.push("tags/every tag");
  // A remote that the action has just added is as new as an address.
  const address = call.scene.reading.remotes.get(remote || (call.scene.reading.upstream ?? "origin")) ?? remote;
  const host = /[:/\0]/.test(address) ? hostOf(address) : undefined;
  if (remote && call.has("-u --set-upstream")) call.scene.reading.upstream = remote;
  return (refspecs.length > 0 ? refspecs : [undefined]).map((refspec) => refEffect(call, refspec, host));
}

/** A later push to this remote goes to its new address. */
export function noteRemote({ scene, operands: [name = "", address = UNKNOWN] }: Call): Effect[] {
  if (scene.elsewhere === undefined) scene.reading.remotes.set(name, address);
  return [];
}

export function noteUpstream(call: Call): Effect[] {
  const tracked = call.value("-u --set-upstream-to");
  if (tracked) call.scene.reading.upstream = tracked.split("/", 1)[0];
  return [];
}
