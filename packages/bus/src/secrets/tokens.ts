import { randomBytes, timingSafeEqual } from "node:crypto";
import { sha256 } from "#protocol";

export type TokenKind = "agent" | "person";

/** A token names its holder, so checking one takes a single look-up. Only its hash is kept. */
export function newToken(kind: TokenKind, name: string): string {
  return `hp_${kind}.${name}.${randomBytes(32).toString("base64url")}`;
}

export function tokenHolder(token: string): { kind: TokenKind; name: string } | undefined {
  const [, kind, name] = /^hp_(agent|person)\.([\w-]{1,64})\.[\w-]+$/.exec(token) ?? [];
  return name === undefined ? undefined : { kind: kind as TokenKind, name };
}

export function tokenMatches(token: string, tokenHash: string): boolean {
  const [given, kept] = [Buffer.from(sha256(token)), Buffer.from(tokenHash)];
  return given.length === kept.length && timingSafeEqual(given, kept);
}
