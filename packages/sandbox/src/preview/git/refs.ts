import type { ChangedItem, Effect } from "#protocol";
import { countOf } from "../../measure/report.ts";
import { sharedText, wordsOf } from "../lone-command.ts";
import { marked, measuredEffect, sentenceOf } from "../report.ts";
import type { Found, Task } from "../system.ts";

interface Commits {
  count: number;
  /** The newest few. */
  lines: string[];
}

/** A tip that is absent stands for a ref that is not there. */
export interface RefChange {
  ref: string;
  /** What is pushed to it. */
  source?: string;
  before?: string;
  after?: string;
  gained: Commits;
  lost: Commits;
}

const shortName = (ref: string): string => ref.replace(/^refs\/(?:heads\/)?/, "");

/** From the files that `lookScript` leaves. */
export function refChangesIn(task: Task, withUnchanged = false): RefChange[] {
  const commits = (name: string): Commits => {
    const [count, ...lines] = sharedText(task, name).trimEnd().split("\n");
    return { count: Number(count), lines };
  };
  return sharedText(task, "refs")
    .split("\n")
    .filter(Boolean)
    .map((line): RefChange => {
      const [nth, ref = "", source, before, after] = line.split("\t").map((field) => field || undefined);
      return {
        ref,
        source,
        before,
        after,
        gained: commits(`gained-${Number(nth)}`),
        lost: commits(`lost-${Number(nth)}`),
      };
    })
    .filter(({ before, after }) => withUnchanged || before !== after);
}

export function reversed({ ref, before, after, gained, lost }: RefChange): RefChange {
  return { ref, before: after, after: before, gained: lost, lost: gained };
}

/** Each ref is judged as a push that named it would be, so that a protected branch is known however it was reached. */
export function effectsOf(task: Task, refs: RefChange[]): Effect[] {
  return refs.flatMap(({ ref, before, after, lost }) => {
    const isForced = lost.count > 0 || (before !== undefined && ref.startsWith("refs/tags/"));
    const spec = after ? `${isForced ? "+" : ""}HEAD:${ref}` : `:${ref}`;
    return task
      .classify({ kind: "shell", command: `git push origin ${wordsOf([spec])}` })
      .map(({ kind, target, why, risk, traits }) => {
        const like = measuredEffect(task.effects, { kind, target, why, risk });
        const inherited = like.traits?.filter((trait) => trait !== "protected-branch") ?? [];
        return { ...like, traits: [...new Set([...inherited, ...(traits ?? [])])] };
      });
  });
}

function itemOf({ ref, before, after, gained, lost }: RefChange): ChangedItem {
  const listed = (sign: string, { count, lines }: Commits): string =>
    marked(sign, [...lines, ...(count > lines.length ? [`and ${count - lines.length} more`] : [])].join("\n"));
  return {
    path: shortName(ref),
    type: "ref",
    change: (!before && "created") || (!after && "deleted") || (lost.count > 0 ? "replaced" : "changed"),
    note: `${before?.slice(0, 10) ?? "nothing"} to ${after?.slice(0, 10) ?? "nothing"}`,
    diff: listed("-", lost) + listed("+", gained),
  };
}

export function foundIn(task: Task, refs: RefChange[], address: string): Found {
  const items = refs.toSorted((first, second) => second.lost.count - first.lost.count).map(itemOf);
  const count = (...kinds: string[]): number => items.filter(({ change }) => kinds.includes(change)).length;
  // A tag is usually on commits that a branch brings too.
  const branches = refs.filter(({ ref }) => !ref.startsWith("refs/tags/"));
  const total = (side: "gained" | "lost"): number =>
    Math.max(
      branches.reduce((sum, ref) => sum + ref[side].count, 0),
      ...refs.map((ref) => ref[side].count),
    );
  const where = refs.length > 3 ? countOf(refs.length, "ref") : items.map(({ path }) => path).join(", ");
  const counts = { created: count("created"), changed: count("changed", "replaced"), deleted: count("deleted") };
  const isOnly = (kind: keyof typeof counts): boolean => counts[kind] === refs.length;
  const [lost, gained] = [countOf(total("lost"), "commit"), countOf(total("gained"), "commit")];
  const moves = [
    counts.deleted > 0 && `deletes ${countOf(counts.deleted, "ref")}`,
    total("lost") > 0 && `drops ${lost}`,
    `adds ${gained}`,
  ];
  const consequence =
    (refs.length === 0 && `Changes nothing at ${address}`) ||
    (isOnly("deleted") && `Deletes ${where} at ${address}, with ${lost} that no other ref there holds`) ||
    (isOnly("created") && `Creates ${where} at ${address}, with ${gained}`) ||
    `${sentenceOf(moves, "")} on ${where} at ${address}`;
  return {
    ...{ consequence, items, counts, undo: "whole" },
    effects: effectsOf(task, refs),
    identity: [address, refs.map(({ ref, before, after }) => [ref, before, after])],
  };
}
