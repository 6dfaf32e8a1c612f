export * from "./cast.ts";
export * from "./collect.ts";
export * from "./requests.ts";
