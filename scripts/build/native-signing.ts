// Takes the place of tweetnacl in the build. The NATS libraries sign with it, in slow JavaScript, at every start and enrolment.
import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign, verify } from "node:crypto";

/** What comes before an Ed25519 key's 32 bytes in DER (RFC 8410). */
const PKCS8 = Buffer.from("302e020100300506032b657004220420", "hex");
const SPKI = Buffer.from("302a300506032b6570032100", "hex");
const SEED_BYTES = 32;

function privateKey(seed: Uint8Array): KeyObject {
  return createPrivateKey({ key: Buffer.concat([PKCS8, seed]), format: "der", type: "pkcs8" });
}

function fromSeed(seed: Uint8Array): { publicKey: Uint8Array; secretKey: Uint8Array } {
  const publicKey = Buffer.from(createPublicKey(privateKey(seed)).export({ format: "jwk" }).x ?? "", "base64url");
  return { publicKey, secretKey: Buffer.concat([seed, publicKey]) };
}

function detached(message: Uint8Array, secretKey: Uint8Array): Uint8Array {
  return sign(null, message, privateKey(secretKey.subarray(0, SEED_BYTES)));
}

detached.verify = (message: Uint8Array, signature: Uint8Array, publicKey: Uint8Array): boolean =>
  verify(null, message, { key: Buffer.concat([SPKI, publicKey]), format: "der", type: "spki" }, signature);

export default { randomBytes, sign: { keyPair: { fromSeed }, detached } };
