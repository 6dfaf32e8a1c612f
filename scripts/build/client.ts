import { buildHook } from "./hook.ts";

export async function buildClient(): Promise<void> {
  await buildHook("dist", "holdpoint.js");
}
