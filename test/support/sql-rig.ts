import { randomUUID } from "node:crypto";
import { classify, defaultClassifierSettings } from "#effects";
import type { ActionOf } from "#protocol";
import type { Ran } from "#sandbox";
import { digestOf, type Found, Saves, savedForUndo, systemFor, type Task, type UndoData } from "#sandbox/preview";
import { LIMITS, type Rig } from "./sandbox.ts";

interface Done {
  found?: Found;
  ran?: Ran;
  undo(): Promise<Done>;
}

/** The PostgreSQL module on a real server and change store, with the test in the policy service's place. */
export function sqlRig(rig: Rig, url: string, password: string) {
  const { store } = rig.sandbox.changes;
  const classified = (action: Task["action"]) => classify(action, {}, {}, defaultClassifierSettings);

  async function perform(statement: string, more: Partial<Task>, undoing?: string): Promise<Done> {
    const action: ActionOf<"sql"> = { kind: "sql", database: "shop", statement };
    const [system, saves] = [systemFor(action, []), new Saves(store, "postgres", { run: randomUUID() })];
    if (typeof system === "string") throw new Error(system);
    const done: Done = { undo: () => perform(statement, {}, saves.undoName) };
    const task: Task = {
      ...{ action, saves, effects: classified(action), classify: classified, isPreview: false },
      ...{ limits: { ...LIMITS, seconds: 200 }, signal: new AbortController().signal, secrets: [], undoBytes: 2 ** 31 },
      ...{
        shared: "",
        paths: { own: [], hidden: [] },
        commands: () => [],
        shell: () => Promise.reject(new Error("No shell")),
      },
      databases: [{ name: "shop", url, password: () => password, maxRows: Infinity, mask: [] }],
      hasAsked: () => done.found !== undefined,
      async decide(found) {
        done.found = found;
        if (task.isPreview || task.isApproved?.(found.identity) === false) return false;
        await saves.commitUndo();
        return true;
      },
      ...more,
    };
    const saved = undoing && savedForUndo<UndoData<unknown>>(store, undoing);
    if (undoing && !saved) throw new Error("No undo data was saved.");
    done.ran = await (saved ? system.undo?.(task, saved.data) : system.perform(task));
    return done;
  }

  return {
    run: (statement: string, more: Partial<Task> = {}) => perform(statement, more),
    preview: async (statement: string) => (await perform(statement, { isPreview: true })).found,
    /** Commits only if it comes out as `shown`. */
    runAs: (statement: string, shown: Found) =>
      perform(statement, { isApproved: (identity) => digestOf(identity) === digestOf(shown.identity) }),
  };
}
