export { gatherFacts } from "./gather.ts";
export type { OwnWork, SessionView } from "./session.ts";
export { areLinked } from "./trees.ts";
export { linksIn } from "./usual-paths.ts";
export { findWorkspace } from "./workspace.ts";
