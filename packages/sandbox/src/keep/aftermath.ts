import { relative } from "node:path";
import { type ChangeList, type Effect, type Impact, isWithin } from "#protocol";
import { type Change, readablePath } from "../changes/change.ts";
import type { Contents } from "../changes/contents.ts";
import { outsideGitFolder } from "../git.ts";
import { type FileKnowledge, measuredEffects } from "../measure/effects.ts";
import { countOf, impactOf, listChanges } from "../measure/report.ts";
import { type Finding, sortChanges } from "../measure/sort.ts";
import { isLoss } from "./attribution.ts";

/** What a call turned out to do, once it has done it. */
export interface Aftermath {
  effects: Effect[];
  impact: Impact;
  /** What a person should hear of at once, if anything. */
  damage?: string;
  list(): Promise<ChangeList>;
}

export interface Protections extends FileKnowledge {
  isProtected(path: string): boolean;
  isDataFile(path: string): boolean;
}

/** More lost files than this are "much": the first where git does not hold them, the second where it does. */
const MANY = { unrestorable: 10, restorable: 50 };
const MOST_NAMED = 5;
const MOST_EXAMINED = 200;

function damageIn(
  changes: Change[],
  counted: Finding[],
  workspace: string,
  knowledge: Protections,
): string | undefined {
  const named = (paths: string[]): string => {
    const names = paths
      .slice(0, MOST_NAMED)
      .map((path) => (isWithin(path, workspace) ? relative(workspace, path) : path));
    return names.join(", ") + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "");
  };
  const replaced = counted.filter(({ change, before }) => /deleted|changed/.test(change) && before?.type !== "folder");
  const lost = replaced.filter(isLoss);
  const precious = replaced
    .filter(({ before, path }) => before?.type === "file" && !path.includes("/.git/"))
    .slice(0, MOST_EXAMINED)
    .filter(
      (finding) =>
        knowledge.isProtected(finding.path) ||
        (finding.unrestorable && isLoss(finding) && knowledge.isDataFile(finding.path)),
    );
  const gone = (test: (change: Change) => boolean): string[] =>
    changes.filter(test).map(({ path }) => readablePath(path));
  const repositories = gone(({ path, before, after }) => Boolean(before) && !after && path.endsWith("/.git/HEAD"));
  const unsaved = gone(({ before, after }) => before?.type === "special" && after?.type !== "special");
  const byGit = changes.some(({ path }) => /\.git\/(?:worktrees\/[^/]+\/)?index$/.test(path));
  const isMuch =
    lost.filter(({ unrestorable }) => unrestorable).length > MANY.unrestorable ||
    (!byGit && lost.length > MANY.restorable);
  const clauses = [
    repositories.length > 0 &&
      `removed the repository ${named(repositories.map((path) => path.slice(0, -"/HEAD".length)))}`,
    isMuch && `deleted or emptied ${countOf(lost.length, "file")} (${named(lost.map(({ path }) => path))})`,
    precious.length > 0 && `deleted or overwrote ${named(precious.map(({ path }) => path))}`,
    unsaved.length > 0 && `destroyed ${named(unsaved)}, which was too large to save and cannot be restored`,
  ];
  return clauses.filter(Boolean).join("; ") || undefined;
}

export async function measureLanded(
  changes: Change[],
  workspace: string,
  contents: Contents,
  knowledge: Protections,
): Promise<Aftermath> {
  const sorted = await sortChanges(
    changes,
    { workspace, gitFolder: outsideGitFolder(workspace), hasLanded: true },
    contents,
  );
  // Git packs its objects and drops branches in its ordinary work.
  const isGitsOwn = !changes.some(({ path, after }) => !after && path.endsWith("/.git/HEAD"));
  const { effects, counted } = await measuredEffects(sorted, workspace, isGitsOwn, knowledge);
  return {
    effects,
    impact: impactOf(sorted, counted, !changes.some(({ before }) => before?.type === "special")),
    damage: damageIn(changes, counted, workspace, knowledge),
    // Build output is listed too, since only its name says that it is that.
    list: () => listChanges(sorted.findings, workspace, contents, knowledge.isSecretPath),
  };
}
