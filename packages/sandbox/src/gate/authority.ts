// The certificate authority of one gate. Its key exists only in the gate's memory.
import "reflect-metadata";
import { KeyObject, randomUUID, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const NAME = "CN=Holdpoint gate";
const DAY_MS = 86_400_000;
const MOST_KEPT = 256;

export interface Authority {
  /** In PEM. */
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

type Keys = webcrypto.CryptoKeyPair;

const newKeys = (): Promise<Keys> => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);

async function issue(subject: string, keys: Keys, signer: Keys, extensions: x509.Extension[]): Promise<string> {
  const certificate = await x509.X509CertificateGenerator.create({
    ...{ subject, issuer: NAME, serialNumber: `01${randomUUID().replaceAll("-", "")}` },
    ...{ notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + 365 * DAY_MS) },
    ...{ publicKey: keys.publicKey, signingKey: signer.privateKey, signingAlgorithm: ALGORITHM },
    // Python's strict check wants both identifiers.
    extensions: [
      ...extensions,
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      await x509.AuthorityKeyIdentifierExtension.create(signer.publicKey),
    ],
  });
  return `${certificate.toString("pem")}\n`;
}

export async function makeAuthority(): Promise<Authority> {
  const [own, servers] = await Promise.all([newKeys(), newKeys()]);
  const certificate = await issue(NAME, own, own, [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
  ]);
  const contexts = new Map<string, Promise<SecureContext>>();
  async function make(host: string): Promise<SecureContext> {
    const cert = await issue("CN=Holdpoint gate server", servers, own, [
      new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    ]);
    return createSecureContext({
      cert,
      key: KeyObject.from(servers.privateKey).export({ type: "pkcs8", format: "pem" }),
    });
  }
  return {
    certificate,
    contextFor(host): Promise<SecureContext> {
      if (contexts.size >= MOST_KEPT) contexts.clear();
      const context = contexts.get(host) ?? make(host);
      contexts.set(host, context);
      return context;
    },
  };
}
