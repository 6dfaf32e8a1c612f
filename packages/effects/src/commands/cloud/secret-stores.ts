import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import { byVerb, DELETE, LOCAL, READ, SECRET, SIGN_IN, VERBS, WRITE } from "./verbs.ts";

const WITH_SECRETS: CommandNode = { effect: "secret.read", network: true, why: "hands secrets to a command", runs: {} };

export const secretStoreCommands: CommandSpec[] = [
  byVerb({
    program: "vault bao",
    longFlags: true,
    flags: { "-address": "host", "-namespace -mount -format -field": "text" },
    subcommands: {
      "read unwrap print": SECRET,
      write: WRITE,
      kv: { subcommands: { get: SECRET, metadata: { verbs: VERBS }, undelete: WRITE }, verbs: VERBS },
      token: { subcommands: { "create lookup": SECRET, capabilities: READ, "renew revoke": WRITE } },
      operator: {
        verbs: {
          "list-peers members key-status": READ,
          "seal unseal init rekey rotate step-down remove-peer restore": WRITE,
        },
      },
    },
    examples: [
      ["vault kv list secret/", "safe"],
      ["vault policy read a", "safe"],
      ["vault kv get -field=a secret/b", "dangerous", "secret.read"],
      ["vault secrets disable kv", "dangerous"],
    ],
  }),
  byVerb({
    program: "op",
    flags: { "--vault --account --format": "text" },
    verbs: { "read get inject": SECRET, run: WITH_SECRETS, "signin signout": SIGN_IN },
    examples: [
      ["op item list", "safe"],
      ["op read op://a/b/c", "dangerous", "secret.read"],
    ],
  }),
  {
    program: "bw bws lpass",
    subcommands: {
      "status sync": READ,
      "get list show export unlock secret": SECRET,
      "delete rm": DELETE,
      "create edit add": WRITE,
    },
    examples: [["bw list items", "dangerous", "secret.read"]],
  },
  byVerb({
    program: "doppler infisical chamber",
    flags: { "-p --project -c --config --env": "text" },
    subcommands: {
      secrets: {
        ...SECRET,
        when: [{ flag: "--only-names", effect: "infra.read" }],
        subcommands: { "set upload": WRITE, delete: DELETE },
      },
      "export env read configure": SECRET,
      "run exec": WITH_SECRETS,
      me: READ,
    },
    examples: [
      ["doppler secrets --only-names", "safe"],
      ["doppler secrets get A --plain", "dangerous", "secret.read"],
    ],
  }),
  {
    program: "sops",
    effect: "secret.read",
    operands: "target",
    when: [
      { flag: "-e --encrypt", without: "-i --in-place -d --decrypt --output", effect: "shell.read", operands: "load" },
    ],
    subcommands: { filestatus: LOCAL },
    examples: [
      ["sops -d a.enc.yaml", "dangerous", "secret.read"],
      ["sops -e a.yaml", "safe"],
    ],
  },
  {
    program: "aws-vault",
    subcommands: {
      "list ls": LOCAL,
      "export login": SECRET,
      exec: { ...WITH_SECRETS, runs: { after: 1 } },
      "add remove rotate clear": SIGN_IN,
    },
    examples: [["aws-vault exec a -- aws s3 rb s3://b", "dangerous", "infra.delete"]],
  },
];
