import { createCipheriv, createDecipheriv, createHmac, createSecretKey, hkdfSync, randomBytes } from "node:crypto";
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HoldpointError } from "#protocol";
import type { Cipher } from "../changes/cipher.ts";
import { errorCode, statIfThere } from "../paths.ts";

const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

/** Of several processes that start at once, one's key stands. */
function createKey(path: string): void {
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(draft, randomBytes(KEY_BYTES), { mode: 0o600, flush: true });
  try {
    linkSync(draft, path);
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft);
  }
}

/** AES-256-GCM under the state folder's own key, which is made on first use. It needs no native library. */
export function localCipher(state: string): Cipher {
  const path = join(state, "changes.key");
  if (!statIfThere(path)) createKey(path);
  const secret = readFileSync(path);
  if (secret.length !== KEY_BYTES)
    throw new HoldpointError("conflict", `${path} is damaged. Restore it, or remove it to start saving anew.`);
  const keyFor = (use: string): ReturnType<typeof createSecretKey> =>
    createSecretKey(Buffer.from(hkdfSync("sha256", secret, "", use, KEY_BYTES)));
  const [key, namingKey] = [keyFor("contents"), keyFor("names")];
  return {
    encrypt(plain): Buffer {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv("aes-256-gcm", key, nonce);
      return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    },
    decrypt(sealed): Buffer {
      const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    },
    keyedHash: (plain) => createHmac("sha256", namingKey).update(plain).digest(),
  };
}
