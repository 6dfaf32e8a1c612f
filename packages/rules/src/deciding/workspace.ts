import { isSecretPath } from "#effects";
import type { Effect } from "#protocol";
import { hasTrait, isPath, namesOf, startsWithNames } from "../match/target.ts";
import type { Envelope } from "./envelope.ts";
import { explain, type Finding, shorten } from "./finding.ts";

const HOME_FOLDER = /^(root|(home|users)(\/[^/]+)?)$/i;

/** Why a folder cannot be a workspace, if it cannot: the boundary would enclose everything worth guarding. */
export function workspaceRefusal(folder: string, home?: string): string | undefined {
  const names = namesOf(folder);
  const holdsHome = home !== undefined && startsWithNames(namesOf(home), names);
  if (names.length > 0 && !holdsHome && !HOME_FOLDER.test(names.join("/"))) return undefined;
  const what = names.length === 0 ? "the whole file system" : "a home folder, or holds one";
  return `${shorten(folder)} cannot be a workspace, since it is ${what}.`;
}

const READS = ["filesystem.read", "git.read", "database.read", "secret.read"];
const CHANGES = /^(filesystem\.(write|delete|permissions)|git\.(write|discard)|database\.(write|delete|schema|admin))$/;

/** What an effect does beyond the workspace and the temporary folders. Names and toolchains are free to read. */
export function trespassOf(effect: Effect): "change" | "read" | "home-read" | "unknown-change" | undefined {
  const { kind, scope, target } = effect;
  if ((scope !== "host" && scope !== "unknown") || hasTrait(effect, "elsewhere")) return undefined;
  const onFiles = kind.startsWith("filesystem.");
  if (scope === "unknown") return onFiles && kind !== "filesystem.read" ? "unknown-change" : undefined;
  if (!onFiles && !isPath(target)) return undefined;
  if (CHANGES.test(kind)) return "change";
  const isFree = (["listing", "toolchain", "linked"] as const).some((trait) => hasTrait(effect, trait));
  if (!READS.includes(kind) || isFree) return undefined;
  return hasTrait(effect, "home") ? "home-read" : "read";
}

export function boundaryFinding(effect: Effect, { boundary }: Envelope): Finding | undefined {
  const trespass = trespassOf(effect);
  if (trespass === "unknown-change") {
    return { verdict: "ask", rule: "workspace", message: explain(effect, "That may be outside the workspace.") };
  }
  if (boundary === "default" && trespass === "change" && hasTrait(effect, "linked")) {
    const because = "That is another worktree of this repository, which may hold someone else's work.";
    return { verdict: "ask", rule: "workspace", message: explain(effect, because) };
  }
  const leavesSetBoundary = boundary === "set" && hasTrait(effect, "new-worktree");
  if (trespass !== "change" && trespass !== "read" && !leavesSetBoundary) return undefined;
  // Listing a folder of credentials would open all of them to the agent.
  const isSecret = effect.kind === "secret.read" || isSecretPath(effect.target);
  const otherwise = isSecret ? "do this for you" : "list this one in workspace.folders";
  return {
    verdict: "block",
    rule: "workspace",
    message: explain(effect, "That is outside the workspace."),
    next: `Work in the workspace or a temporary folder, or ask the person you work for to ${otherwise}.`,
  };
}
