import { setTimeout as sleep } from "node:timers/promises";
import { createRemoteJWKSet, customFetch, errors, type FetchImplementation, type JWTVerifyGetKey } from "jose";
import { z } from "zod";

const FETCH_MS = 10_000;
/** Tokens that name unknown keys make the gateway ask an issuer no more often than this. */
const PAUSE_MS = 1000;

/** The keys that an issuer's discovery document names. They are kept for ten minutes, or until a token names another. */
export function discoveredKeys(url: string): JWTVerifyGetKey {
  const protocol = url.startsWith("https:") ? /^https$/ : /^https?$/;
  const schema = z.object({ issuer: z.literal(url), jwks_uri: z.url({ protocol }) });
  const discover: FetchImplementation = async (address, options) => {
    const response = await fetch(address, options);
    if (!response.ok) throw new Error(`${address} answered ${response.status}`);
    const document = schema.safeParse(await response.json());
    if (!document.success) throw new Error(`${address} names another issuer, or no keys at an https:// URL`);
    return fetch(document.data.jwks_uri, options);
  };
  const keys = createRemoteJWKSet(new URL(`${url.replace(/\/$/, "")}/.well-known/openid-configuration`), {
    timeoutDuration: FETCH_MS,
    cooldownDuration: PAUSE_MS,
    [customFetch]: discover,
  });
  return (header, token) => {
    const wasPausing = keys.coolingDown;
    return keys(header, token).catch(async (error: unknown) => {
      if (!wasPausing || !(error instanceof errors.JWKSNoMatchingKey)) throw error;
      // An issuer may sign with a key as soon as it has published it, and clients do not retry a refusal.
      await sleep(PAUSE_MS + 10);
      return keys(header, token);
    });
  };
}
