import type { Command } from "commander";
import { HoldpointError, type Rotation } from "#protocol";

export interface LifetimeOptions {
  ttl?: string;
  overlap?: string;
}

export function withRotationOptions(command: Command): Command {
  return command
    .argument("<name>")
    .option("--overlap <duration>", "how long the old ones go on working, or 0 after a leak (default: 1h)")
    .option("--ttl <duration>", "how long the new ones last (default: as long as the old ones did)");
}

export async function secondsOf(flag: string, text: string | undefined): Promise<number | undefined> {
  if (text === undefined) return undefined;
  const { data } = (await import("#rules")).durationField.safeParse(text);
  if (data !== undefined) return Math.ceil(data);
  throw new HoldpointError("invalid_request", `${flag} takes a duration above zero, such as 90s, 15m, 8h or 30d.`);
}

export async function rotationFrom({ ttl, overlap }: LifetimeOptions): Promise<Partial<Rotation>> {
  const overlapSeconds = /^0+[a-z]*$/.test(overlap ?? "") ? 0 : await secondsOf("--overlap", overlap);
  return { overlapSeconds, ttlSeconds: await secondsOf("--ttl", ttl) };
}

export function describeOverlap(previousExpiresAt: string): string {
  return Date.parse(previousExpiresAt) > Date.now() ? `go on working until ${previousExpiresAt}` : "no longer work";
}
