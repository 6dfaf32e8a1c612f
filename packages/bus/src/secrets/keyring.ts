import { createHmac, createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign, verify } from "node:crypto";
import sodium from "sodium-native";
import { z } from "zod";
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

const NONCE_BYTES = 24;
const TAG_BYTES = 16;
const COLON = 0x3a;

export class Keyring {
  readonly #signing?: { id: string; key: KeyObject };
  readonly #verifying: Map<string, { signer: string; key: KeyObject }>;
  readonly #data: { prefix: Buffer; key: Buffer }[];

  constructor({ signing, verifying, data }: Keys) {
    this.#signing = signing && { id: signing.id, key: createPrivateKey(signing.privateKey) };
    this.#verifying = new Map(
      verifying.map(({ id, signer, publicKey }) => [id, { signer, key: createPublicKey(publicKey) }]),
    );
    this.#data = data.map(({ id, key }) => ({ prefix: Buffer.from(`${id}:`), key: Buffer.from(key, "base64") }));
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

  /**
   * Whether what a key once signed still counts. The first release did not note a vote's key, so such a vote counts
   * until any key is retired. Checkpoint keys are never retired, so from then on they outnumber the vote keys.
   */
  accepts(key: string | undefined): boolean {
    if (key !== undefined) return this.#verifying.has(key);
    const keysOf = (name: ServiceName): number =>
      [...this.#verifying.values()].filter(({ signer }) => signer === name).length;
    return keysOf("audit") <= keysOf("gateway");
  }

  /**
   * Returns the key's id, a colon, and then nonce, ciphertext and tag. The nonce is long enough to be random however
   * much one key encrypts, which those of Node's own ciphers are not.
   */
  encrypt(plain: Buffer): Buffer {
    const { prefix, key } = this.#currentKey();
    const nonce = randomBytes(NONCE_BYTES);
    const start = prefix.length + NONCE_BYTES;
    const sealed = Buffer.concat([prefix, nonce], start + plain.length + TAG_BYTES);
    sodium.crypto_aead_xchacha20poly1305_ietf_encrypt(sealed.subarray(start), plain, null, null, nonce, key);
    return sealed;
  }

  decrypt(sealed: Buffer): Buffer {
    const start = sealed.indexOf(COLON) + 1;
    const known = this.#data.find(({ prefix }) => prefix.compare(sealed, 0, start) === 0);
    if (!known) throw new Error("This was encrypted with a data key that this service does not have.");
    const nonce = sealed.subarray(start, start + NONCE_BYTES);
    const ciphertext = sealed.subarray(start + NONCE_BYTES);
    if (ciphertext.length < TAG_BYTES) throw new Error("This encrypted value is cut short.");
    const plain = Buffer.allocUnsafe(ciphertext.length - TAG_BYTES);
    // This throws unless the tag is right.
    sodium.crypto_aead_xchacha20poly1305_ietf_decrypt(plain, null, ciphertext, null, nonce, known.key);
    return plain;
  }

  keyedHash(plain: Buffer): Buffer {
    return createHmac("sha256", this.#currentKey().key).update("holdpoint/name\n").update(plain).digest();
  }

  #currentKey(): { prefix: Buffer; key: Buffer } {
    const current = this.#data.at(-1);
    if (!current) throw new Error("This service has no data key.");
    return current;
  }
}

// The name is signed too, so that one kind of statement never passes for another.
function signedBytes({ name, version = 1 }: Statement<unknown>, payload: string): Buffer {
  return Buffer.from(`holdpoint/${version}/${name}\n${payload}`);
}
