export * from "./root.ts";
export * from "./rotation.ts";
export * from "./shares.ts";
