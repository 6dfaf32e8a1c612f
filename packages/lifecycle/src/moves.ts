import { FINAL_STATES, type State } from "#protocol";
import type { Input } from "./input.ts";
import type { ProposalRecord } from "./record.ts";

/** A public state, with `running` divided by what the executor does. `new` is a proposal that has no record yet. */
export type Phase = State | "new" | "rehearsing" | "applying";

export function phaseOf(record: ProposalRecord | undefined): Phase {
  if (record?.state !== "running") return record?.state ?? "new";
  return ({ rehearse: "rehearsing", run: "running", apply: "applying" } as const)[record.execution?.task ?? "run"];
}

const ENDED_FROM_OUTSIDE = { cancel: ["cancelled"], stop: ["cancelled"], reconcile: FINAL_STATES } as const;

/** Every legal move: from a phase, on an input, to one of these phases. A final state has none. */
export const MOVES: { [From in Phase]?: { [On in Input["type"]]?: readonly Phase[] } } = {
  new: {
    admit: ["allowed", "pending", "rehearsing", "approved", "rejected", "blocked"],
    reconcile: FINAL_STATES,
  },
  allowed: {
    claim: ["running", "applying", "blocked"],
    recheck: ["allowed", "pending", "rehearsing", "rejected", "blocked", "cancelled"],
    report: ["succeeded", "failed"],
    visit: ["expired", "unknown"],
    abandon: ["failed", "unknown"],
    ...ENDED_FROM_OUTSIDE,
  },
  pending: {
    // A request for an elevation has nothing to run, so its approval is its success.
    vote: ["pending", "approved", "allowed", "rehearsing", "rejected", "blocked", "succeeded"],
    tick: ["pending", "approved", "rejected", "blocked", "expired"],
    // One that joined another's request shares its ending, whichever that is.
    settle: ["pending", "approved", "allowed", ...FINAL_STATES],
    abandon: ["failed"],
    ...ENDED_FROM_OUTSIDE,
  },
  approved: {
    claim: ["running", "applying", "blocked"],
    recheck: ["allowed", "pending", "rehearsing", "approved", "rejected", "blocked", "cancelled"],
    report: ["succeeded", "failed"],
    settle: ["cancelled"],
    visit: ["expired", "unknown"],
    abandon: ["failed", "unknown"],
    ...ENDED_FROM_OUTSIDE,
  },
  rehearsing: {
    claim: ["rehearsing", "blocked"],
    outcome: ["allowed", "pending", "rejected", "blocked", "failed"],
    visit: ["failed"],
    abandon: ["failed"],
    ...ENDED_FROM_OUTSIDE,
  },
  running: {
    outcome: ["running", "allowed", "approved", "pending", "rejected", "blocked", "succeeded", "failed", "unknown"],
    visit: ["unknown"],
    abandon: ["unknown"],
    ...ENDED_FROM_OUTSIDE,
  },
  applying: {
    outcome: ["succeeded", "failed", "unknown"],
    visit: ["unknown"],
    abandon: ["unknown"],
    ...ENDED_FROM_OUTSIDE,
  },
};
