// Confines a command that an agent's own host runs. Its changes land in place, and a checkpoint makes them undoable.

export { GATE_TITLE, textOf } from "../gate/machine.ts";
export { Namespace } from "../gate/namespace.ts";
export { listenerOn, SESSION_MARK } from "../gate/ports.ts";
export { tieToThisProcess } from "../reaper.ts";
export { gitHabitsIn } from "./git-habits.ts";
export { changesRepository, type Placement, placementOf } from "./needs.ts";
export { confinementProblem, gateSupport } from "./probe.ts";
export { type Confinement, FIRST_INPUT, type Reach, reachOf, STATUS_DESCRIPTOR } from "./reach.ts";
export { explainRefusal } from "./refusals.ts";
