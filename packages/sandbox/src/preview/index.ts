export { onlyNamedNamespaces } from "./kubernetes/named-namespaces.ts";
export { digestOf, measurementOf } from "./report.ts";
export { Saves, savedForUndo } from "./saves.ts";
export * from "./system.ts";
export { barToRehearsal, SYSTEMS, systemFor } from "./systems.ts";
