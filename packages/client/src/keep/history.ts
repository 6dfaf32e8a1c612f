// What the Keep layer has recorded, as a person asks for it.
import { homedir } from "node:os";
import { HoldpointError, isWithin } from "#protocol";
import { workspaceRefusal } from "#rules";
import { DEFAULT_UNDO_LIMITS, Keeper, type KeptSet, netChanges, onlyAt, toBytePath } from "#sandbox/keep";
import { measureSets } from "./kept-call.ts";

/** One call, or what changed outside any. Its sets are newest first. */
export interface Deed {
  id: string;
  sets: KeptSet[];
  call: KeptSet["call"];
  at: number;
  workspace: string;
  isUndone: boolean;
}

const SHORTEST_ID = 4;

export class History {
  readonly keeper: Keeper;
  /** Newest first. */
  readonly deeds: Deed[];

  private constructor(keeper: Keeper) {
    this.keeper = keeper;
    const byId = new Map<string, Deed>();
    for (const set of keeper.sets()) {
      const { id, call, at, root } = set;
      if (!byId.get(id)?.sets.push(set))
        byId.set(id, { id, call, at, sets: [set], workspace: call?.workspace ?? root, isUndone: false });
    }
    for (const { call, sets, isUndone } of byId.values()) {
      const undone = !isUndone && sets.some(({ isLast }) => isLast) ? (call?.undoes ?? []) : [];
      for (const deed of undone.flatMap((id) => byId.get(id) ?? [])) deed.isUndone = true;
    }
    this.deeds = [...byId.values()].filter(({ sets }) => netChanges(sets).length > 0);
  }

  /** First records what has changed since the last call: here, and wherever a call has not ended. */
  static async open(state: string, workspace: string): Promise<History> {
    const keeper = new Keeper(state, Keeper.limitsLastUsed(state) ?? DEFAULT_UNDO_LIMITS);
    const here = keeper.hasCheckpoint(workspace) && !workspaceRefusal(workspace, homedir()) ? [workspace] : [];
    for (const root of new Set([...here, ...keeper.busyRoots()]))
      await keeper.store.withinRoom(() => keeper.catchUp(root));
    return new History(keeper);
  }

  inProject(workspace: string): Deed[] {
    return this.deeds.filter((deed) => isWithin(workspace, deed.workspace) || isWithin(deed.workspace, workspace));
  }

  /** By its id, or the start of one. */
  find(id: string): Deed | undefined {
    const found = this.deeds.filter(
      (deed) => deed.id === id || deed.call?.proposalId === id || (id.length >= SHORTEST_ID && deed.id.startsWith(id)),
    );
    if (found.length > 1)
      throw new HoldpointError("invalid_request", `${found.length} ids start with ${id}. Give more of it.`);
    return found[0];
  }

  /** By its id, or the start of one. */
  ofSession(session: string, agent?: string): Deed[] {
    const all = [...new Set(this.deeds.flatMap(({ call }) => call?.session ?? []))];
    const starting =
      session.length >= 2 * SHORTEST_ID && !all.includes(session) ? all.filter((id) => id.startsWith(session)) : [];
    const meant = starting.length === 1 ? starting[0] : session;
    return this.deeds.filter(
      ({ call }) => call !== undefined && call.session === meant && (!agent || call.agent === agent),
    );
  }

  /** The newest call of an agent that has not been undone, in the project that holds this folder. With `files`, one that changed them. */
  last(folder: string, files?: string[]): Deed | undefined {
    const touches = ({ sets }: Deed): boolean => !files || netChanges(onlyAt(sets, files.map(toBytePath))).length > 0;
    return this.deeds.find(
      (deed) => isWithin(folder, deed.workspace) && deed.call && !deed.call.undoes && !deed.isUndone && touches(deed),
    );
  }

  async impactOf({ sets, workspace }: Deed): Promise<string> {
    return sets[0]?.impact ?? (await measureSets(this.keeper, sets, workspace)).impact.summary;
  }
}
