import { sha256 } from "#protocol";
import { redact } from "./index.ts";

/** A UUID, or the client's own id. A hook would otherwise compile every pattern for these on each call. */
const GENERATED = /^[\da-z]{8}-(?:[\da-z]{1,16}|(?:[\da-f]{4}-){3}[\da-f]{12})$/;

/**
 * An id or a session id as Holdpoint knows it. These are stored and shown everywhere, so one that holds a credential,
 * perhaps after a prefix, goes by its hash. The agent may go on using either.
 */
export function publicId(id: string): string {
  if (GENERATED.test(id)) return id;
  const tails = [0, ...[...id.matchAll(/[-_]/g)].map(({ index }) => index + 1)].map((start) => id.slice(start));
  const text = tails.join("\n");
  return redact(text) === text ? id : `redacted-${sha256(id).slice(0, 24)}`;
}
