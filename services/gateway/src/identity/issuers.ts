import { createLocalJWKSet, decodeJwt, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { clip, HoldpointError, messageOf } from "#protocol";
import { type Issuer, type Settings, type Workload, workloadOf } from "#rules";
import { discoveredKeys } from "./discovered-keys.ts";

const DEFAULT_AUDIENCE = "holdpoint";
const DEFAULT_TTL_SECONDS = 15 * 60;
/** For an issuer whose clock is ahead. It never lengthens a token's life. */
const EARLY_SECONDS = 60;
const EXPIRED = "This token has expired. Get a fresh one from its issuer.";

/** An agent as an issuer vouches for it. */
export interface Vouched extends Workload {
  issuer: string;
  subject?: string;
  ttlSeconds: number;
}

const refused = (message: string): HoldpointError => new HoldpointError("unauthenticated", message);
/** What a stranger wrote goes into the record. */
const quoted = (claim: unknown): string => clip(JSON.stringify(claim) ?? "missing", 200);

function explain(error: unknown, name: string, audience: string, unverified: JWTPayload): HoldpointError {
  if (error instanceof errors.JWTExpired) return refused(EXPIRED);
  if (error instanceof errors.JWTClaimValidationFailed) {
    return error.claim === "aud"
      ? refused(
          `This token's audience is ${quoted(unverified.aud)}. Ask its issuer for one with the audience ${audience}.`,
        )
      : refused(`This token is not valid: ${error.message}. Get a fresh one, with an expiry, from its issuer.`);
  }
  if (error instanceof errors.JWKSMultipleMatchingKeys)
    return refused(
      `The issuer ${name} has several keys, and this token does not say which signed it. Give each a kid.`,
    );
  const forged = [
    errors.JWSSignatureVerificationFailed,
    errors.JWKSNoMatchingKey,
    errors.JWSInvalid,
    errors.JWTInvalid,
    errors.JOSENotSupported,
  ];
  if (forged.some((kind) => error instanceof kind)) {
    return refused(
      `This token's signature is not by a key of the issuer ${name}. If its keys have changed, check issuers.${name}.keys.`,
    );
  }
  const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
  return new HoldpointError(
    "unavailable",
    `Cannot get the keys of the issuer ${name}: ${cause}. Try again, or put them in the policy as issuers.${name}.keys.`,
  );
}

/** Checks OIDC tokens against the issuers that a policy trusts. Only an address from the policy is ever asked for keys. */
export class Issuers {
  /** By URL, so that saving the policy while an issuer is down does not lose its keys. */
  readonly #discovered = new Map<string, JWTVerifyGetKey>();

  async vouch({ issuers = {} }: Settings, token: string): Promise<Vouched> {
    const unverified = readClaims(token);
    const [name, issuer] = Object.entries(issuers).find(([, { url }]) => url === unverified.iss) ?? [];
    if (!name || !issuer)
      throw refused(
        `The policy does not trust the issuer ${quoted(unverified.iss)}. An operator can list it under \`issuers\`.`,
      );
    const { audience = DEFAULT_AUDIENCE, ttl = DEFAULT_TTL_SECONDS } = issuer;
    const checks = { issuer: issuer.url, audience, requiredClaims: ["exp"], clockTolerance: EARLY_SECONDS };
    const { payload } = await jwtVerify(token, this.#keysOf(issuer), checks).catch((error: unknown) => {
      throw explain(error, name, audience, unverified);
    });
    if ((payload.exp ?? 0) * 1000 <= Date.now()) throw refused(EXPIRED);
    const workload = workloadOf(issuer, payload);
    if (typeof workload === "string")
      throw refused(
        `The issuer ${name} vouches for ${quoted(payload.sub)}. ${workload}. Check issuers.${name}.agents.`,
      );
    return { ...workload, issuer: name, subject: payload.sub && clip(payload.sub, 300), ttlSeconds: ttl };
  }

  #keysOf({ url, keys }: Issuer): JWTVerifyGetKey {
    if (keys) return createLocalJWKSet({ keys });
    const known = this.#discovered.get(url) ?? discoveredKeys(url);
    this.#discovered.set(url, known);
    return known;
  }
}

function readClaims(token: string): JWTPayload {
  try {
    return decodeJwt(token);
  } catch {
    throw refused("This is not an OIDC token. Send the JWT itself, as its issuer gave it.");
  }
}
