import { createRequire } from "node:module";
import { HoldpointError, messageOf } from "#protocol";

/** Loads the cipher's native library before the services do, since their import of it would fail with no advice. */
export function loadCipher(): void {
  try {
    createRequire(import.meta.url)("sodium-native");
  } catch (error) {
    const [cause] = messageOf((error as Error).cause ?? error).split("\n");
    const next = "On Linux it needs glibc 2.33 or later. Use a newer system, or the container image.";
    throw new HoldpointError("unavailable", `The encryption library does not load: ${cause}. ${next}`);
  }
}
