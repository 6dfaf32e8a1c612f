// A host that takes plugins gets a copy of the built one, below a line of settings.
import { readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { HoldpointError, messageOf } from "#protocol";
import type { PluginSettings } from "../hook/plugins/bridge.ts";
import { parseObject, readText, writeWhole } from "../state.ts";
import type { PluginHost } from "./layouts.ts";

const HEAD = "// Written by `holdpoint install`, which replaces any change.\nconst HOLDPOINT = ";

/** The built plugins lie beside the program. */
export function pluginText(host: PluginHost, settings: PluginSettings): string {
  const code = readFileSync(join(dirname(settings.command[1] ?? ""), "plugins", `${host}.mjs`), "utf8");
  return `${HEAD}${JSON.stringify(settings)};\n${code}`;
}

/** Nothing, for a file that `install` did not write. */
export function settingsIn(text: string): PluginSettings | undefined {
  const settings = text.startsWith(HEAD) ? parseObject(text.slice(HEAD.length).split(";\n")[0] ?? "") : undefined;
  const isCommand = Array.isArray(settings?.command) && settings.command.every((word) => typeof word === "string");
  return isCommand ? (settings as unknown as PluginSettings) : undefined;
}

/** With no `text`, it removes the plugin. Returns whether that changed anything. */
export function savePlugin(path: string, text?: string): boolean {
  try {
    const saved = readText(path);
    if (saved === text) return false;
    if (saved && !saved.startsWith(HEAD)) throw new Error("Holdpoint did not write it");
    if (text) writeWhole(path, text, { mode: 0o644, flush: true });
    else rmSync(path);
    return true;
  } catch (error) {
    const message = `${path} cannot be changed (${messageOf(error)}). Nothing was changed. Move it away, or correct that, and try again.`;
    throw new HoldpointError("invalid_request", message);
  }
}
