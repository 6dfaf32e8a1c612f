// Judges what confined code sends, as it sends it. The executor and the hooks share it.
export { type Brokered, newPlaceholder } from "./broker.ts";
export { type Entrance, type Gate, openGate } from "./gate.ts";
export type { Decider } from "./referee.ts";
