// SQL that moves its session to another database, schema or server. A match inside a string only costs precision.
import type { Effect } from "#protocol";
import { effect } from "../effect.ts";
import { at, type Scene, withMarkers } from "../scene.ts";
import { UNKNOWN } from "../text.ts";

const SWITCH =
  /(?:\\(?:c|connect|u|r)\b|\.open\b|(?<![\w'".])use(?=\s)|\bset\s+(?:(?:session|local)\s+)?(?:search_path|schema)\b|\bset_config\s*\(\s*'search_path')([^;\n]*)/gi;
const CONNECT = /\\c(?:onnect)?[ \t]([^\n\\]*)/g;

/** Which statements come after a switch is not followed, so all of them land in a database that is not known. */
export function afterSwitches(scene: Scene, statement: string): Scene {
  const names = [...statement.matchAll(SWITCH)].map(([, name]) => name);
  // A client keeps its session from one `-c` to the next.
  scene.reading.switchedDatabase ||= names.length > 0;
  return scene.reading.switchedDatabase ? at(withMarkers(scene, names), { database: UNKNOWN }) : scene;
}

/** psql's `\connect` takes a host as its third word, or in a connection string, and gives it the same password. */
export function reconnectionEffects(scene: Scene, statement: string): Effect[] {
  const namesServer = [...statement.matchAll(CONNECT)].some(
    ([, words = ""]) => /[=:`]/.test(words) || words.trim().split(/\s+/).length > 2,
  );
  if (!namesServer) return [];
  const why = "connects to another server, which is given the client's credentials";
  const safer = "Start the client on that server, with -h.";
  return [effect(at(scene, { host: UNKNOWN }), "secret.send", UNKNOWN, why, { traits: ["diverted"], safer })];
}
