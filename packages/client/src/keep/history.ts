// What the Keep layer has recorded, as a person asks for it.
import { homedir } from "node:os";
import { HoldpointError, isWithin } from "#protocol";
import { workspaceRefusal } from "#rules";
import { DEFAULT_UNDO_LIMITS, Keeper, type KeptSet, netChanges } from "#sandbox/keep";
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
    for (const root of new Set([...here, ...keeper.busyRoots()])) await keeper.catchUp(root);
    return new History(keeper);
  }

  inProject(workspace: string): Deed[] {
    return this.deeds.filter((deed) => isWithin(workspace, deed.workspace) || isWithin(deed.workspace, workspace));
  }

  /** By its id, or the start of one. */
  find(id: string): Deed | undefined {
    const found = this.deeds.filter((deed) => deed.id === id || (id.length >= SHORTEST_ID && deed.id.startsWith(id)));
    if (found.length > 1)
      throw new HoldpointError("invalid_request", `${found.length} ids start with ${id}. Give more of it.`);
    return found[0];
  }

  ofSession(session: string, agent?: string): Deed[] {
    return this.deeds.filter(({ call }) => call?.session === session && (!agent || call.agent === agent));
  }

  /** The newest call of an agent in a project that has not been undone. */
  last(workspace: string): Deed | undefined {
    return this.inProject(workspace).find(({ call, isUndone }) => call && !call.undoes && !isUndone);
  }

  async impactOf({ sets, workspace }: Deed): Promise<string> {
    return sets[0]?.impact ?? (await measureSets(this.keeper, sets, workspace)).impact.summary;
  }
}
