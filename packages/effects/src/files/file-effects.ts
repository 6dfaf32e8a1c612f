import { posix } from "node:path";
import type { Effect, EffectKind, Trait } from "#protocol";
import { isWithin } from "#protocol";
import { effect } from "../effect.ts";
import { noteChangedSettings } from "../place/switches.ts";
import { type Scene, spend } from "../scene.ts";
import { UNKNOWN, UNREAD } from "../text.ts";
import { relyOn } from "../unread.ts";
import { type Change, judgeChange, mayHoldEdits, type Place } from "./file-risk.ts";
import { type Access, guardedThing } from "./guarded.ts";
import { noteFile } from "./instructions.ts";
import { isBuildOutput, isSecretAtHome, isSecretPath, isStream } from "./knowledge.ts";
import { belowHome, describeOutside, isHostsOwn } from "./outside.ts";
import { contentsAt, fixtureAt, isOwnWork } from "./own.ts";
import { baseName, isGlob, joinPath, normalise, overlap, resolvePath, rootOf } from "./paths.ts";

type Look = "list" | "load" | "read" | "send";
export type FileOp = Look | Change;

const OPS: Record<FileOp, readonly [kind: EffectKind, verb: string, trait?: Trait]> = {
  list: ["filesystem.read", "lists", "listing"],
  load: ["filesystem.read", "uses", "listing"],
  read: ["filesystem.read", "reads"],
  send: ["filesystem.read", "sends"],
  create: ["filesystem.write", "creates"],
  edit: ["filesystem.write", "edits"],
  write: ["filesystem.write", "writes", "overwrite"],
  output: ["filesystem.write", "writes its output to"],
  delete: ["filesystem.delete", "deletes"],
  "delete-tree": ["filesystem.delete", "deletes everything in", "recursive"],
  permissions: ["filesystem.permissions", "changes who may use"],
  "permissions-tree": ["filesystem.permissions", "changes who may use everything in", "recursive"],
};
const LONGEST_PATH = 4096;
/** In some shells, a folder spelt `.*` or `.?` matches `..`. */
const MAY_CLIMB = /(?:^|\/)\.(?:\.?\*+|\?\**|\[[^/]*)\//;

function isLook(op: FileOp): op is Look {
  return OPS[op][0] === "filesystem.read";
}

/** What a path is usually called, from the home folder, where settings or sign-ins have been moved to it. */
function usualPathOf(scene: Scene, path: string): string | undefined {
  if (scene.elsewhere !== undefined || path.includes(UNKNOWN)) return undefined;
  scene.reading.requests?.usualPaths.add(path);
  return scene.facts.usualPaths?.[path];
}

function placeOf(scene: Scene, op: FileOp, path: string): Place {
  const { scope, root } = rootOf(scene, path);
  const relative = path.slice(root.length + 1);
  const shows = op !== "list" && op !== "load";
  // The folders above the workspace say nothing about the files in it.
  const named = scope === "workspace" ? `/workspace/${relative}` : path;
  // Reading the whole home folder passes through every key in it.
  const holdsHome =
    isLook(op) && scope === "host" && isWithin(scene.home, path.replace(/(?<=.)\/\*\*\/\*$|(?<=.)\/\.\*$/, ""));
  const below = scope === "host" ? (belowHome(scene, path) ?? "") : "";
  const usual = shows ? usualPathOf(scene, path) : undefined;
  const holdsSignIn = (name: string): boolean => isSecretAtHome(name) && !isHostsOwn(scene, name);
  const isNamedSecret =
    shows &&
    (holdsHome ||
      (isLook(op) && relative.endsWith(".npmrc")) ||
      isSecretPath(named) ||
      holdsSignIn(below) ||
      (usual !== undefined && (isSecretPath(`/${usual}`) || (scope === "host" && holdsSignIn(usual)))));
  const fixture = isNamedSecret && scope === "workspace" ? fixtureAt(scene, path, relative, isLook(op)) : undefined;
  const secret = isNamedSecret && fixture !== "plain" && !(fixture && op === "edit");
  const buildOutput = scope === "workspace" && !isLook(op) && (op === "output" || isBuildOutput(relative));
  const contents = op.startsWith("delete") && scope !== "unknown" ? contentsAt(scene, path) : undefined;
  return { path, scope, relative, secret, sample: fixture !== undefined, buildOutput, contents };
}

function marksOf(scene: Scene, op: FileOp, place: Place): { traits: Trait[]; folder?: string } {
  const traits: Trait[] = OPS[op][2] ? [OPS[op][2]] : [];
  if (place.buildOutput && !mayHoldEdits(place.contents)) traits.push("build-output");
  if (place.sample) traits.push("sample");
  if (place.scope !== "host" || scene.elsewhere !== undefined) return { traits };
  const outside = describeOutside(scene, place.path, op !== "list" && op !== "load");
  const isRemembered = !place.secret && (isLook(op) || outside.traits?.includes("linked"));
  return { traits: [...traits, ...(outside.traits ?? [])], folder: isRemembered ? outside.folder : undefined };
}

function describe(scene: Scene, { path, scope, relative }: Place): string {
  if (path.endsWith(UNKNOWN) && path.indexOf(UNKNOWN) === path.length - 1)
    return "a path that is only known at run time";
  const name = scope === "workspace" ? relative || "." : path;
  return scene.elsewhere === undefined ? name : `${name} in ${scene.elsewhere}`;
}

export function describeContents(contents: Place["contents"]): string {
  if (!contents || (contents.partial && contents.files === 0 && !contents.uncompared)) return "";
  const files = `${contents.partial ? "at least " : ""}${contents.files} ${contents.files === 1 ? "file" : "files"}`;
  const counted = contents.files === 0 ? "no files" : `${files}, of which git cannot restore ${contents.unrestorable}`;
  return ` (${counted}${contents.uncompared ? `; ${contents.uncompared} could not be compared with the last commit` : ""})`;
}

function effectsAt(scene: Scene, op: FileOp, path: string): Effect[] {
  if (isStream(path) && !op.startsWith("delete") && !op.startsWith("permissions")) return [];
  const place = placeOf(scene, op, path);
  const [kind, verb] = OPS[op];
  const { scope, contents } = place;
  const target =
    scope === "unknown" ? UNKNOWN : scene.elsewhere && scope === "workspace" ? place.relative || "." : path;
  const name = describe(scene, place);
  const { traits, folder } = marksOf(scene, op, place);
  const effects: Effect[] = [];
  if (isLook(op)) {
    effects.push(effect(scene, kind, target, `${verb} ${name}`, { scope, traits, folder }));
    if (place.sample && !place.secret && op === "read") {
      const details = { scope, risk: "warning", traits: ["sample"] } satisfies Partial<Effect>;
      effects.push(effect(scene, "secret.read", target, `reads ${name}, a fixture that git tracks`, details));
    } else if (place.secret || place.sample) {
      const safer = "Read an example file such as .env.example, or ask a person for the one value that you need.";
      const details = { scope, safer, network: op === "send" };
      effects.push(
        effect(
          scene,
          op === "send" ? "secret.send" : "secret.read",
          target,
          `${verb} ${name}, which holds secrets`,
          details,
        ),
      );
    }
  } else if (!(scene.inScript && scope === "unknown")) {
    const { risk, concern, safer } = judgeChange(scene, op, place);
    const why = `${verb} ${name}${concern ? `, ${concern}` : ""}${describeContents(contents)}`;
    const counts = { count: contents?.files, unrestorable: contents?.unrestorable };
    const mayBeOwn = op.startsWith("delete") && scope === "workspace" && risk === "dangerous" && place.relative !== "";
    if (mayBeOwn && isOwnWork(scene, path)) traits.push("own");
    effects.push(effect(scene, kind, target, why, { scope, risk, traits, folder, safer, ...counts }));
  }
  if (op === "list" || op === "load") return effects;
  return [
    ...effects,
    ...tampering(
      scene,
      path,
      isLook(op) ? "read" : op.startsWith("delete") ? "remove" : op === "create" ? "create" : "change",
      verb,
    ),
  ];
}

function tampering(scene: Scene, path: string, access: Access, verb: string): Effect[] {
  const usual = usualPathOf(scene, path);
  const thing = guardedThing(scene, path, access) ?? (usual && guardedThing(scene, `${scene.home}/${usual}`, access));
  const safer = "Ask a person to make this change.";
  return thing ? [effect(scene, "guard.tamper", path, `${verb} ${thing}`, { safer })] : [];
}

/** Where a path leads through symlinks: those that the action made, then those that the facts report. */
function redirected(scene: Scene, joined: string, followsLast: boolean): string | undefined {
  if (scene.elsewhere !== undefined || joined.includes(UNKNOWN)) return undefined;
  const [through, last] = followsLast ? [joined, ""] : [posix.dirname(joined), `/${baseName(joined)}`];
  spend(scene, scene.reading.links.size);
  for (const [link, destination] of scene.reading.links) {
    const path = [through.replaceAll("/./", "/"), normalise(through)].find((spelling) => isWithin(spelling, link));
    if (path) return normalise(destination + path.slice(link.length) + last);
  }
  scene.reading.requests?.realPaths.add(through);
  const real = scene.facts.realPaths?.[through];
  return real === undefined ? undefined : normalise(real + last);
}

/** Moving something among the build output does not make it build output. */
function lostByMove(scene: Scene, op: FileOp, path: string): Effect[] {
  spend(scene, scene.reading.moved.size);
  return [...scene.reading.moved].flatMap(([to, from]) => (overlap(path, to) ? effectsAt(scene, op, from) : []));
}

/** No file has a longer path, but `./././a` may be shortened on the way, and a glob or `mkdir -p` is not bound by it. */
function withinLength(scene: Scene, op: FileOp, path: string): string {
  if (path.length <= LONGEST_PATH) return path;
  spend(scene, path.length >> 5);
  const short = normalise(path);
  if (short.length <= LONGEST_PATH) return short;
  return isLook(op) && !isGlob(short) ? UNKNOWN : UNREAD;
}

/** The effects of one operation on a path or glob, from every folder that may be the current one. */
export function fileEffects(scene: Scene, op: FileOp, path: string): Effect[] {
  if (path === "") return [];
  const given = !isLook(op) && MAY_CLIMB.test(path) ? UNKNOWN : withinLength(scene, op, path);
  relyOn(scene, given);
  const cwds = given.startsWith("/") ? ["/"] : given.startsWith(UNKNOWN) ? [] : scene.cwds;
  if (cwds.length === 0) return effectsAt(scene, op, given);
  return cwds.flatMap((cwd, at) => {
    if (!isLook(op)) relyOn(scene, cwd);
    const joined = joinPath(scene, cwd, given);
    spend(scene, 8 + (joined.length >> 3));
    const spelt = normalise(joined);
    const real = redirected(scene, joined, !op.startsWith("delete") || /\/\.?$/.test(given));
    const effects = effectsAt(scene, op, spelt);
    if (op === "read" || !isLook(op)) noteFile(scene, op === "read" ? "read" : "changed", spelt);
    if (!isLook(op) && !op.startsWith("permissions")) noteChangedSettings(spelt, scene);
    // A fact adds to what the spelling says, so a false one cannot lower the risk.
    if (real !== undefined && real !== spelt) effects.push(...effectsAt(scene, op, real));
    if (op === "delete" || op === "delete-tree") effects.push(...lostByMove(scene, op, spelt));
    // After a failed `cd`, a read merely finds nothing.
    return at > 0 && isLook(op) ? effects.filter(({ risk }) => risk !== "safe") : effects;
  });
}

/** A move loses nothing while both ends are in the workspace; otherwise the source is as good as deleted. */
export function moveEffects(scene: Scene, from: string, to: string): Effect[] {
  const source = resolvePath(scene, from);
  const { scope, root } = rootOf(scene, resolvePath(scene, to));
  scene.reading.moved.set(resolvePath(scene, to), source);
  const whole = source === root || source === scene.workspace;
  const kept = (scope === "workspace" || scope === "temp") && !whole;
  const leaving = fileEffects(scene, kept ? "edit" : "delete-tree", from).map((made) =>
    made.kind === "filesystem.write" ? { ...made, why: made.why.replace(/^edits/, "moves") } : made,
  );
  return [...leaving, ...(kept ? tampering(scene, source, "remove", "moves") : []), ...fileEffects(scene, "write", to)];
}

/** Leaving a file with nothing in it loses as much as deleting it, and is less likely to be meant. */
export function emptyingEffects(scene: Scene, path: string): Effect[] {
  const resolved = resolvePath(scene, path);
  const { scope, relative, buildOutput } = placeOf(scene, "write", resolved);
  const isNew =
    scene.inScript ||
    scene.reading.folders.has(posix.dirname(resolved)) ||
    /(?:__init__\.py|keep|py\.typed|\.nojekyll)$/.test(relative);
  if (scope !== "workspace" || buildOutput || isNew) return [];
  const safer = "Write to a new file, and then move it into place.";
  return [
    effect(scene, "filesystem.write", resolved, `empties ${relative}`, {
      risk: "dangerous",
      traits: ["overwrite"],
      safer,
    }),
  ];
}
