import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import { expect, test } from "vitest";
import native from "./native-signing.ts";

const replaced = createRequire(import.meta.resolve("@nats-io/jwt"))("tweetnacl");

test("keys and signatures are those of the library that it replaces", () => {
  const [seed, message] = [randomBytes(32), randomBytes(100)];
  const [ours, theirs] = [native, replaced].map(({ sign }) => {
    const { publicKey, secretKey } = sign.keyPair.fromSeed(seed);
    return [publicKey, secretKey, sign.detached(message, secretKey)].map((bytes) => Buffer.from(bytes));
  });
  expect(ours).toEqual(theirs);
  const [publicKey, , signature] = theirs;
  expect(native.sign.detached.verify(message, signature, publicKey)).toBe(true);
  expect(native.sign.detached.verify(randomBytes(100), signature, publicKey)).toBe(false);
});
