import { messageOf } from "#protocol";
import type { Holdpoint, Outcome } from "./client.ts";

export function textOf(value: unknown): string {
  try {
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  } catch {
    return String(value);
  }
}

/** The action has run, so a lost report must not make it look failed. Holdpoint then records it as `unknown`. */
export async function reportQuietly(client: Holdpoint, id: string, outcome: Outcome): Promise<void> {
  await client.report(id, outcome).catch(() => undefined);
}

/** Runs what was allowed, and reports how it went. */
export async function runAndReport<Value>(
  client: Holdpoint,
  id: string,
  run: () => Value,
  outcomeOf = (value: Awaited<Value>): Outcome => ({ exitCode: 0, output: textOf(value) }),
): Promise<Awaited<Value>> {
  try {
    const value = await run();
    await reportQuietly(client, id, outcomeOf(value));
    return value;
  } catch (error) {
    await reportQuietly(client, id, { exitCode: 1, error: messageOf(error) });
    throw error;
  }
}
