import type { EffectKind } from "#protocol";
import { isOneOf } from "../text.ts";
import { changeOf } from "../verbs.ts";
import {
  ALSO_LOCAL,
  CHECKS,
  DESTROYS,
  EDITS_SOURCE,
  ISSUED,
  LOCAL_WORK,
  MAY_ONLY_LOOK,
  MIGRATES,
  ONLY_LOOKS,
  PLATFORMS,
  REMAKEABLE,
  REMOVES,
  SHARED,
  SHIPS,
  STORE_CHANGES,
  STORES,
} from "./words.ts";

export type Concern = readonly [kind: EffectKind, does: string];

export const DEPLOYS: Concern = ["infra.write", "deploys or publishes"];
export const ON_PRODUCTION: Concern = ["infra.write", "acts on production"];
export const CHANGES_SHARED: Concern = ["infra.write", "changes something that others depend on"];

export const ONLY_BUILDS =
  /build|compile|bundle|assemble|webpack|assets|collectstatic|lint|check|generate|export|analy[sz]e/i;

export function wordsIn(name: string): string[] {
  return name
    .replace(/\.(?:[cm]?[jt]s|py|rb|sh|bash|pl|php|exs|go|lua|jar)$/, "")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .replace(/^(?:pre|post)(?=deploy|release|migrate)/, "")
    .replace(/(?<!s)(?:wipe|nuke|purge|destroy|truncate)|(?<=db)(?:reset|drop|seed)|(?:reset|drop|seed)(?=db)/g, " $& ")
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

export function saysLocalWork(words: readonly string[]): boolean {
  return words.some((word) => [CHECKS, ONLY_LOOKS, MAY_ONLY_LOOK, LOCAL_WORK].some((list) => isOneOf(word, list)));
}

export function ordersChange(words: readonly string[]): boolean {
  return words.some((word) => changeOf(word) && !isOneOf(word, EDITS_SOURCE));
}

export function onlyChecks(name: string, words: readonly string[]): boolean {
  const [first, last] = [words[0], words.at(-1)];
  if (words.some((word) => isOneOf(word, "and then")) || (words.includes("db") && /reset|drop/.test(name)))
    return false;
  if (isOneOf(last, PLATFORMS) && words.includes("cleanup")) return false;
  if (isOneOf(first, CHECKS))
    return !(
      isOneOf(first, "build compile bundle generate gen coverage") && isOneOf(last, "deploy publish push upload")
    );
  if (first === "release" && last === "build") return true;
  if (!isOneOf(last, MAY_ONLY_LOOK)) return isOneOf(last, ONLY_LOOKS);
  return /\.\w{1,4}$/.test(name) || !(isOneOf(first, SHIPS) || isOneOf(first, DESTROYS));
}

export function concernOf(name: string): Concern | undefined {
  const words = wordsIn(name);
  const has = (list: string): boolean => words.some((word) => isOneOf(word, list));
  const shows = has("print show dump export get fetch pull decrypt reveal view") && !has("test tests spec");
  if (shows && has("secret secrets credentials creds password passwords token keys env"))
    return ["secret.read", "reveals secrets"];
  const onProduction = has("prod production") && !ONLY_BUILDS.test(name) ? ON_PRODUCTION : undefined;
  if (isOneOf(words[0], "generate gen make") && isOneOf(words.at(-1), ISSUED)) return CHANGES_SHARED;
  if (onlyChecks(name, words)) return isOneOf(words[0], "test tests debug watch") ? onProduction : undefined;
  // An agent names a throwaway script after the fault that it mends: `fix_delete_cascade.py`.
  const mendsSource = /^(?:fix|patch)[-_].*\.(?:py|[cm]?js)$/.test(name) && !has(SHARED) && !has(PLATFORMS);
  if (mendsSource && !has(DESTROYS)) return onProduction;
  const stored = has(SHARED) || has(STORES);
  const remakeable = has(REMAKEABLE) && !stored && !has(PLATFORMS) && !has("and then prod production");
  if (has(DESTROYS) && !remakeable) return [stored ? "database.delete" : "infra.delete", "destroys something"];
  if (has(MIGRATES) || isOneOf(words[0], "seed seeds seeder") || (stored && has(STORE_CHANGES))) {
    return has("create new make") && has("migrate migration") ? undefined : ["database.schema", "changes a database"];
  }
  if (has(REMOVES) && !remakeable) return ["infra.delete", "removes or resets something"];
  const changes = ordersChange(words);
  if (has(SHARED) && changes && !has("migration")) return CHANGES_SHARED;
  // With a verb that is not known, the thing that it acts on decides.
  const isModule = words.length === 1 && name.includes(".");
  if (has(SHARED) && !isModule && !has(EDITS_SOURCE) && !saysLocalWork(words))
    return ["infra.write", "works on something that others depend on"];
  if (has(PLATFORMS) && (changes || has("up down start bootstrap clean")))
    return ["infra.write", "changes infrastructure"];
  if (words.at(-1) === "down" || (has("docker compose") && has("down clean cleanup")))
    return ["infra.delete", "removes containers"];
  const ships = words.some(
    (word) => isOneOf(word, SHIPS) && !(word === "apply" && has("patch patches fix fixes spotless format")),
  );
  if (ships && !has("notes changelog local dry")) return DEPLOYS;
  const orders =
    changeOf(words[0]) && !isOneOf(words[0], EDITS_SOURCE) && !isOneOf(words[0], ALSO_LOCAL) && words.length > 1;
  if (orders && !remakeable && !saysLocalWork(words))
    return ["infra.write", "makes a change that may reach beyond the workspace"];
  return onProduction;
}
