// Makes the clients in a sandbox trust the gate's authority, beside those that the user trusts.
import { existsSync } from "node:fs";
import { textOf } from "./machine.ts";

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
/** Each replaces a client's own list of authorities. */
const WHOLE_LIST =
  `SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO AWS_CA_BUNDLE
  CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE HTTPLIB2_CA_CERTS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH NIX_SSL_CERT_FILE CONDA_SSL_VERIFY
  BUNDLE_SSL_CA_CERT HEX_CACERTS_PATH COMPOSER_CAFILE`.split(/\s+/);
/** These get only what is not built in, since Node reads the file at each start and npm for each connection. */
const SHORT_LIST = ["NODE_EXTRA_CA_CERTS", "npm_config_cafile", "DENO_CERT"];

export const ALL_AUTHORITIES = "/run/holdpoint/authorities.pem";
const EXTRA_AUTHORITIES = "/run/holdpoint/extra-authorities.pem";
const JAVA_AUTHORITIES = "/run/holdpoint/authorities.jks";

export function certificatesIn(paths: (string | undefined)[]): string[] {
  const texts = [...new Set(paths)].map((path) => (path ? textOf(path) : ""));
  return [...new Set(texts.join("").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g))];
}

const systemBundle = (): string | undefined => SYSTEM_BUNDLES.find(existsSync);

export function usersAuthorities(env: NodeJS.ProcessEnv): string[] {
  return certificatesIn([systemBundle(), ...[...WHOLE_LIST, ...SHORT_LIST].map((name) => env[name])]);
}

/** Java reads no PEM. Opened without a password, a key store's closing digest is not checked. */
function javaKeyStore(certificates: string[]): Buffer {
  const number = (value: number, bytes: number): Buffer =>
    Buffer.from(value.toString(16).padStart(2 * bytes, "0"), "hex");
  const sized = (data: Buffer, bytes: number): Buffer[] => [number(data.length, bytes), data];
  const entries = certificates.flatMap((pem, index) => [
    number(2, 4),
    ...sized(Buffer.from(String(index)), 2),
    number(0, 8),
    ...sized(Buffer.from("X.509"), 2),
    ...sized(Buffer.from(pem.replace(/-----[^-]+-----/g, ""), "base64"), 4),
  ]);
  return Buffer.concat([
    number(0xfeedfeed, 4),
    number(2, 4),
    number(certificates.length, 4),
    ...entries,
    Buffer.alloc(20),
  ]);
}

export interface Trust {
  files: Record<string, string | Buffer>;
  variables: Record<string, string>;
}

/** Java says at each start that it has picked its variable up, so that is set only where it `mayRunJava`. */
export function trustIn(certificate: string, env: NodeJS.ProcessEnv, mayRunJava: boolean): Trust {
  const all = [certificate, ...usersAuthorities(env)];
  const extra = [certificate, ...certificatesIn(SHORT_LIST.map((name) => env[name]))];
  const [bundle, system] = [`${all.join("\n")}\n`, systemBundle()];
  const java = `${env.JAVA_TOOL_OPTIONS ?? ""} -Djavax.net.ssl.trustStore=${JAVA_AUTHORITIES}`.trim();
  return {
    files: {
      [ALL_AUTHORITIES]: bundle,
      [EXTRA_AUTHORITIES]: `${extra.join("\n")}\n`,
      ...(system && { [system]: bundle }),
      ...(mayRunJava && { [JAVA_AUTHORITIES]: javaKeyStore(all) }),
    },
    variables: {
      ...Object.fromEntries(WHOLE_LIST.map((name) => [name, ALL_AUTHORITIES])),
      ...Object.fromEntries(SHORT_LIST.map((name) => [name, EXTRA_AUTHORITIES])),
      ...(mayRunJava && { JAVA_TOOL_OPTIONS: java }),
    },
  };
}
