export * from "./approvals.ts";
export * from "./audit.ts";
export * from "./chat.ts";
export * from "./controls.ts";
export * from "./execution.ts";
export * from "./identity.ts";
export * from "./line.ts";
export * from "./sign-in.ts";
