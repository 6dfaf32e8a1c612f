export { gatherFacts } from "./gather.ts";
export { findWorkspace } from "./workspace.ts";
