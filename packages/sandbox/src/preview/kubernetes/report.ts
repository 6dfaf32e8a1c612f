import { type ChangedItem, changesElsewhere, type Effect, NO_NAMESPACE } from "#protocol";
import { hostMatches } from "../../gate/broker.ts";
import { countOf } from "../../measure/report.ts";
import { diffOf, measuredEffect, sentenceOf } from "../report.ts";
import type { Found } from "../system.ts";
import { namespaceIn } from "./api.ts";
import {
  inFull,
  isHelmRecord,
  isRestorable,
  isSameInFull,
  isSecretIn,
  type KubeObject,
  lossOf,
  type ObjectChange,
  specificationOf,
} from "./objects.ts";

const VERBS = { deleted: "deletes", replaced: "replaces", changed: "changes", created: "creates" } as const;
type Change = keyof typeof VERBS;

const objectOf = ({ before, after }: ObjectChange): KubeObject => before ?? after ?? { metadata: {} };

const namespaceOf = ({ path }: ObjectChange): string | undefined => namespaceIn(path);

/** Such as "Deployment payments/api". */
export function nameOf(change: ObjectChange): string {
  const { kind } = objectOf(change);
  const namespace = kind === "Namespace" ? undefined : namespaceOf(change);
  return `${kind} ${namespace ? `${namespace}/` : ""}${change.path.replace(/.*\/|(?<=\*)\d+$/g, "")}`;
}

function changeOf({ before, after }: ObjectChange): Change | undefined {
  if (!after) return before && "deleted";
  if (!before) return "created";
  if (before.metadata.uid !== after.metadata.uid) return "replaced";
  return isSameInFull(before, after) ? undefined : "changed";
}

/** What cannot come back of it. */
export const lossIn = (change: ObjectChange): string | undefined =>
  change.before &&
  /deleted|replaced/.test(changeOf(change) ?? "") &&
  !(change.isManaged && change.before.kind === "Job")
    ? lossOf(change.before)
    : undefined;

/** Helm's own records are changed and restored like the rest, but not shown. */
function shownOf(changes: ObjectChange[]): (ObjectChange & { change: Change })[] {
  const rank = (each: ObjectChange & { change: Change }): number =>
    lossIn(each) ? -1 : Object.keys(VERBS).indexOf(each.change) * 2 + Number(each.isManaged ?? false);
  return changes
    .flatMap((each) => {
      const change = changeOf(each);
      return change && !isHelmRecord(each.path) ? [{ ...each, change }] : [];
    })
    .sort((first, second) => rank(first) - rank(second));
}

/** A line may name several clusters and write to only one. What is measured takes its place from that one. */
export function effectsOn(origin: string, predicted: Effect[]): Effect[] {
  const host = URL.parse(origin)?.host;
  const there = predicted.filter(({ place }) => place?.cluster && hostMatches([place.cluster], host));
  return there.some(changesElsewhere) ? there : predicted;
}

export function effectsOf(changes: ObjectChange[], predicted: Effect[]): Effect[] {
  return shownOf(changes).map((each) => {
    const kind = /deleted|replaced/.test(each.change) ? "infra.delete" : "infra.write";
    const target = nameOf(each);
    const effect = measuredEffect(predicted, { kind, target, why: `${VERBS[each.change]} ${target}`, count: 1 });
    return { ...effect, place: { ...effect.place, namespace: namespaceOf(each) ?? NO_NAMESPACE } };
  });
}

/** `unlisted` are the kinds that could not be searched for what goes with a delete. */
export function foundIn(
  changes: ObjectChange[],
  cluster: string,
  predicted: Effect[],
  unlisted: string[] = [],
): Omit<Found, "identity"> {
  const shown = shownOf(changes);
  const byPath = new Map(changes.map((each) => [each.path, each]));
  const items = shown.map((each): ChangedItem => {
    const { before, after, change, goesWith = "", isManaged } = each;
    const [owner, loss] = [byPath.get(goesWith), lossIn(each)];
    const note = [owner && `goes with ${nameOf(owner)}`, loss].filter(Boolean).join("; ") || undefined;
    const formOf = change === "changed" ? inFull : specificationOf;
    const diff = isManaged
      ? undefined
      : diffOf(formOf(before), formOf(after), (path) => isSecretIn(objectOf(each), path));
    return { path: nameOf(each), type: "object", change, note, diff, unrestorable: loss ? true : undefined };
  });
  const count = (...kinds: Change[]): number => shown.filter(({ change }) => kinds.includes(change)).length;
  const clauses = (Object.keys(VERBS) as Change[]).map(
    (kind) => count(kind) > 0 && `${VERBS[kind]} ${countOf(count(kind), "object")}`,
  );
  const namespaces = [...new Set(shown.flatMap((each) => namespaceOf(each) ?? []))];
  const within = namespaces.length > 3 ? countOf(namespaces.length, "namespace") : namespaces.join(", ");
  const claims = shown.filter((each) => lossIn(each) && each.before?.kind === "PersistentVolumeClaim").length;
  const volumes = claims > 0 ? `, ${claims} of them ${claims === 1 ? "a volume claim" : "volume claims"}` : "";
  const unseen = unlisted.length > 0 ? ". More may go with it than could be listed" : "";
  return {
    consequence: `${sentenceOf(clauses, "Changes no object")}${within && ` in ${within}`} on ${cluster}${volumes}${unseen}`,
    items,
    counts: { created: count("created"), changed: count("changed"), deleted: count("deleted", "replaced") },
    effects: effectsOf(changes, predicted),
    undo: shown.some(lossIn) || unlisted.length > 0 ? (changes.some(isRestorable) ? "partly" : "never") : "whole",
  };
}
