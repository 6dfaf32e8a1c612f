import type { CommandSpec } from "../../spec/types.ts";
import { builds, changesSystem, prints } from "../shared.ts";

export const keyCommands: CommandSpec[] = [
  {
    program: "openssl",
    longFlags: true,
    flags: { "-out -keyout": "write", "-in": "read", "-key -CAfile -signkey": "load", "-connect": "host" },
    subcommands: {
      "version list ciphers rand verify dgst sha* md5 crl": prints,
      "x509 req": { ...prints, flags: { "-in": "load" } },
      enc: { ...builds, when: [{ flag: "-d", without: "-base64", effect: "secret.read" }] },
      "genrsa genpkey ecparam base64 rsa ec pkey pkcs8 pkcs12": builds,
      s_client: "shell.network",
    },
    examples: [
      ["openssl x509 -in server.pem -noout -dates", "safe"],
      ["openssl rsa -in server.key", "dangerous", "secret.read"],
    ],
  },
  {
    program: "ssh-keygen",
    ...changesSystem,
    when: [
      { flag: "-l -F", ...prints },
      { flag: "-f", value: "/tmp/[\\w/-]+", ...builds },
    ],
    flags: { "-f -t -C -N -b": "text" },
    examples: [
      ["ssh-keygen -lf a.pub", "safe"],
      ["ssh-keygen -t ed25519", "dangerous"],
    ],
  },
  { program: "ssh-add", ...changesSystem, when: [{ flag: "-l -L", ...prints }], examples: [["ssh-add -l", "safe"]] },
  {
    program: "gpg age",
    ...changesSystem,
    when: [
      { flag: "-d --decrypt --export-secret-keys --export-secret-subkeys", effect: "secret.read" },
      { flag: "-k -K --list-keys --list-secret-keys --verify --fingerprint", ...prints },
    ],
    examples: [
      ["gpg --verify a.sig", "safe"],
      ["gpg --export-secret-keys", "dangerous", "secret.read"],
    ],
  },
  {
    program: "security secret-tool keyring pass gopass pbpaste",
    effect: "secret.read",
    examples: [["security find-generic-password -w -s a", "dangerous"]],
  },
  {
    program: "keytool",
    ...changesSystem,
    longFlags: true,
    when: [{ flag: "-list -printcert", ...prints }],
    examples: [["keytool -list", "safe"]],
  },
  {
    program: "certbot",
    subcommands: { certificates: prints, "*": changesSystem },
    ...changesSystem,
    examples: [["certbot revoke", "dangerous"]],
  },
];
