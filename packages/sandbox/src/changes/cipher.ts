import { deflateRawSync, inflateRawSync } from "node:zlib";

/** Authenticated encryption, with keys that the caller holds. */
export interface Cipher {
  encrypt(plain: Buffer): Buffer;
  decrypt(sealed: Buffer): Buffer;
  /** A hash under the key that `encrypt` uses, so that a name gives nothing away and never outlives its key. */
  keyedHash(plain: Buffer): Buffer;
}

const [AS_IS, DEFLATED] = [0, 1];

export function seal(cipher: Cipher, plain: Buffer, compress: boolean): Buffer {
  const body = compress ? deflateRawSync(plain, { level: 1 }) : plain;
  return cipher.encrypt(Buffer.concat([Buffer.of(compress ? DEFLATED : AS_IS), body]));
}

export function unseal(cipher: Cipher, sealed: Buffer): Buffer {
  const plain = cipher.decrypt(sealed);
  return plain[0] === DEFLATED ? inflateRawSync(plain.subarray(1)) : plain.subarray(1);
}
