import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { SecretValue } from "#effects";
import { localCipher } from "#sandbox/mask";
import { fileNameFor, ifPresent, writeWhole } from "../state.ts";

const KEPT_MS = 86_400_000;
const MOST_KEPT = 2000;

type Remembered = SecretValue & { seenAt: number };

/** A secret is still one when its file has been renamed or removed, so values are kept for a day, encrypted. */
export function withRemembered(values: SecretValue[], root: string, state: string): SecretValue[] {
  const path = join(state, "cache", `secrets-${fileNameFor(root)}`);
  let earlier: Remembered[] = [];
  try {
    const sealed = ifPresent(() => readFileSync(path));
    if (!sealed && values.length === 0) return values;
    const [cipher, now] = [localCipher(state), Date.now()];
    const stored: Remembered[] = sealed ? JSON.parse(cipher.decrypt(sealed).toString()) : [];
    const current = new Set(values.map(({ value }) => value));
    earlier = stored.filter(({ value, seenAt }) => !current.has(value) && now - seenAt < KEPT_MS);
    const fresh = new Set(stored.filter(({ seenAt }) => now - seenAt < KEPT_MS / 24).map(({ value }) => value));
    if (values.some(({ value }) => !fresh.has(value)) || stored.some(({ seenAt }) => now - seenAt >= KEPT_MS)) {
      const all = [...values.map((value) => ({ ...value, seenAt: now })), ...earlier.slice(0, MOST_KEPT)];
      writeWhole(path, cipher.encrypt(Buffer.from(JSON.stringify(all))));
    }
  } catch {
    // In a host's own sandbox the state folder is read-only. What is in the files now is hidden all the same.
  }
  return [...values, ...earlier];
}
