export * from "./cast.ts";
export * from "./collect.ts";
export * from "./elevations.ts";
export * from "./grants.ts";
export * from "./requests.ts";
