import {
  type CipherGCM,
  createCipheriv,
  createDecipheriv,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  type KeyObject,
  randomBytes,
  sign,
  verify,
} from "node:crypto";
import { z } from "zod";
import { FORMAT_VERSION } from "#protocol";
import type { ServiceName, Statement } from "../channel.ts";

/** The keys that one service holds. The last data key encrypts; the others only decrypt. */
export interface Keys {
  signing?: { id: string; privateKey: string };
  verifying: { id: string; signer: string; publicKey: string }[];
  data: { id: string; key: string }[];
}

const signedSchema = z.object({ key: z.string(), payload: z.string(), signature: z.string() });

/** A payload as JSON text, with an Ed25519 signature and the id of its key. */
export type Signed<Payload> = z.infer<typeof signedSchema> & { readonly types?: Payload };

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const NONCES_AT_ONCE = 256;
const TAG_BYTES = 16;
const COLON = 0x3a;

interface UnusedCipher {
  prefix: Buffer;
  nonce: Buffer;
  cipher: CipherGCM;
}

export class Keyring {
  readonly #signing?: { id: string; key: KeyObject };
  readonly #verifying: Map<string, { signer: string; key: KeyObject }>;
  readonly #data: { prefix: Buffer; key: KeyObject }[];
  #random: Buffer = Buffer.alloc(0);
  #unused?: UnusedCipher;

  constructor({ signing, verifying, data }: Keys) {
    this.#signing = signing && { id: signing.id, key: createPrivateKey(signing.privateKey) };
    this.#verifying = new Map(
      verifying.map(({ id, signer, publicKey }) => [id, { signer, key: createPublicKey(publicKey) }]),
    );
    this.#data = data.map(({ id, key }) => ({ prefix: Buffer.from(`${id}:`), key: createSecretKey(key, "base64") }));
  }

  sign<Payload>(statement: Statement<Payload>, value: Payload): Signed<Payload> {
    if (!this.#signing) throw new Error(`This service has no key with which to sign a ${statement.name}.`);
    const payload = JSON.stringify(value);
    const signature = sign(null, signedBytes(statement, payload), this.#signing.key);
    return { key: this.#signing.id, payload, signature: signature.toString("base64url") };
  }

  /** The payload, if `signed` is this kind of statement from a service that may make it. */
  verify<Payload>(statement: Statement<Payload>, signed: unknown): Payload | undefined {
    const parsed = signedSchema.safeParse(signed);
    if (!parsed.success) return undefined;
    const { key, payload, signature } = parsed.data;
    const known = this.#verifying.get(key);
    if (!known || !statement.signers.includes(known.signer as ServiceName)) return undefined;
    const valid = verify(null, signedBytes(statement, payload), known.key, Buffer.from(signature, "base64url"));
    return valid ? JSON.parse(payload) : undefined;
  }

  /** Returns the key's id, a colon, and then nonce, ciphertext and tag. */
  encrypt(plain: Uint8Array): Buffer {
    const { prefix, nonce, cipher } = this.#unused ?? this.#newCipher();
    this.#unused = undefined;
    // Making a cipher takes as long as using it, so the next is made while nothing waits for it.
    process.nextTick(() => {
      this.#unused ??= this.#newCipher();
    });
    return Buffer.concat([prefix, nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  #newCipher(): UnusedCipher {
    const current = this.#data.at(-1);
    if (!current) throw new Error("This service has no data key.");
    const nonce = this.#nextNonce();
    return { prefix: current.prefix, nonce, cipher: createCipheriv(CIPHER, current.key, nonce) };
  }

  /** Drawn many at a time, since asking for random bytes costs far more than making them. */
  #nextNonce(): Buffer {
    if (this.#random.length === 0) this.#random = randomBytes(NONCE_BYTES * NONCES_AT_ONCE);
    const nonce = this.#random.subarray(0, NONCE_BYTES);
    this.#random = this.#random.subarray(NONCE_BYTES);
    return nonce;
  }

  decrypt(sealed: Buffer): Buffer {
    const start = sealed.indexOf(COLON) + 1;
    const known = this.#data.find(({ prefix }) => prefix.compare(sealed, 0, start) === 0);
    if (!known) throw new Error("This was encrypted with a data key that this service does not have.");
    const nonce = sealed.subarray(start, start + NONCE_BYTES);
    const decipher = createDecipheriv(CIPHER, known.key, nonce, { authTagLength: TAG_BYTES });
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    const plain = decipher.update(sealed.subarray(start + NONCE_BYTES, -TAG_BYTES));
    // This checks the tag. GCM has held no bytes back.
    decipher.final();
    return plain;
  }
}

// The name is signed too, so that one kind of statement never passes for another.
function signedBytes({ name }: Statement<unknown>, payload: string): Buffer {
  return Buffer.from(`holdpoint/${FORMAT_VERSION}/${name}\n${payload}`);
}
