import type { Effect } from "#protocol";
import { effect } from "../effect.ts";
import type { Scene } from "../scene.ts";
import { hostOf, isLoopback } from "./roles.ts";

/** The effects of an HTTP request that a command makes. Headers are given as `Name: value`. */
export function requestEffects(
  scene: Scene,
  method: string,
  url: string,
  _headers: readonly string[],
  _body: string,
): Effect[] {
  const host = hostOf(url);
  const kind = /^(?:GET|HEAD)$/i.test(method) ? "api.read" : /^DELETE$/i.test(method) ? "api.admin" : "api.write";
  return [
    effect(scene, kind, url, `sends ${method} to ${url}`, {
      host,
      risk: kind === "api.read" && isLoopback(host) ? "warning" : undefined,
    }),
  ];
}
