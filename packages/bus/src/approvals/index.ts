export * from "./cast.ts";
export * from "./collect.ts";
export * from "./readers.ts";
export * from "./refusal.ts";
export * from "./view.ts";
export * from "./voters.ts";
