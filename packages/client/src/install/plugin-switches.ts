// A host can be set to pass over a plugin that is in place, and then runs every tool unguarded.
import { dirname, join } from "node:path";
import { overlap } from "#effects";
import { expand } from "../hook/folders.ts";
import type { PluginHost } from "./layouts.ts";
import { SettingsFile } from "./settings-file.ts";

/** `pi config` writes `-PATH`. `!GLOB` also excludes, unless there is a `+PATH`. */
function excludedByPi(plugin: string): string | undefined {
  const folder = dirname(dirname(plugin));
  const file = new SettingsFile(join(folder, "settings.json"));
  const entries = [file.get(["extensions"]) ?? []].flat().map(String);
  const exact = (sign: string): string | undefined =>
    entries.find((entry) => entry.startsWith(sign) && expand(entry.slice(1), folder) === plugin);
  const matches = (glob: string): boolean =>
    [folder, dirname(plugin)].some((from) => overlap(expand(glob, from), plugin) === "within");
  const entry =
    exact("-") ?? (exact("+") ? undefined : entries.find((each) => each.startsWith("!") && matches(each.slice(1))));
  return entry && `${JSON.stringify(entry)} under extensions in ${file.path} switches the plugin off. Remove it.`;
}

/** Why the host would not load the plugin at this path. */
export function pluginObstacles(host: PluginHost, plugin: string): string[] {
  if (host === "pi") return [excludedByPi(plugin) ?? []].flat();
  return /^(?:1|true)$/i.test(process.env.OPENCODE_PURE ?? "")
    ? ["OPENCODE_PURE switches all plugins off. Unset it."]
    : [];
}
