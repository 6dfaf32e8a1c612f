import type { PlatformSettings } from "../schema/platforms.ts";
import type { Settings } from "../schema/policy.ts";
import { type Envelope, narrow } from "./envelope.ts";
import { shorten } from "./finding.ts";

export const DEFAULT_PLATFORM = "cli";
const FULL_BY_DEFAULT = [DEFAULT_PLATFORM, "slack"];

export function platformSettings({ platforms = {} }: Settings, name: string): PlatformSettings {
  return Object.entries(platforms).find(([listed]) => listed.toLowerCase() === name.toLowerCase())?.[1] ?? {};
}

function hasFullAccess(settings: Settings, name: string): boolean {
  const { access } = platformSettings(settings, name);
  return access ? access === "full" : FULL_BY_DEFAULT.includes(name);
}

function placesForWrites(settings: Settings): string {
  const listed = Object.keys(settings.platforms ?? {}).map((name) => name.toLowerCase());
  const names = [...new Set([...FULL_BY_DEFAULT, ...listed])].filter((name) => hasFullAccess(settings, name));
  const titles: Record<string, string> = { cli: "the CLI", slack: "Slack" };
  return names.map((name) => titles[name] ?? name).join(" or ") || "the person you work for";
}

/** Adds all of a platform's restrictions but its level. `name` is in lower case. */
export function narrowToPlatform(envelope: Envelope, settings: Settings, name: string): Envelope {
  const platform = platformSettings(settings, name);
  const title = `the platform ${shorten(name)}`;
  const narrowed = narrow(envelope, { ...platform, level: undefined }, title);
  if (hasFullAccess(settings, name)) return narrowed;
  const instead = `Make this change through ${platform.instead ?? placesForWrites(settings)} instead. Reads still work here.`;
  return { ...narrowed, readOnly: { rule: "platform", where: title, instead } };
}
