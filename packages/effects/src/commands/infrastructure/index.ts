import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import { SHOW_OBJECT } from "../cloud/buckets.ts";
import {
  BUILD,
  byVerb,
  DELETE,
  FORMAT,
  INSTALL,
  LOCAL,
  READ,
  SECRET,
  SESSION,
  SIGN_IN,
  unlessPreview,
  VERBS,
  WRITE,
} from "../cloud/verbs.ts";
import { ansibleCommands } from "./ansible.ts";

const FETCH: CommandNode = { ...BUILD, network: true };
const SECRET_NAME = ".*(?:[Pp]assword|[Ss]ecret|[Tt]oken|[Kk]ey|credential|connection|kube_?config|database_ur[il]).*";
const CHECKED_FORMAT: CommandNode = {
  ...FORMAT,
  when: [
    { flag: "-check", operands: "list" },
    { flag: "-write", value: "false", operands: "list" },
  ],
};

const terraformCommands: NonNullable<CommandNode["subcommands"]> = {
  plan: { ...READ, flags: { "-out -generate-config-out": "write" } },
  show: {
    ...READ,
    when: [
      { flag: "-json", maxOperands: 0, effect: "secret.read", why: "shows the whole state, sensitive values too" },
    ],
  },
  output: {
    ...READ,
    when: [
      { operand: SECRET_NAME, effect: "secret.read" },
      { flag: "-json", maxOperands: 0, effect: "secret.read", why: "shows every output, sensitive ones too" },
    ],
  },
  "validate graph version metadata modules hclvalidate graph-dependencies": LOCAL,
  providers: { ...LOCAL, subcommands: { "lock mirror": FETCH } },
  "fmt hclfmt": CHECKED_FORMAT,
  "init get": { ...FETCH, when: [{ flag: "-migrate-state -force-copy", effect: "infra.write" }] },
  apply: {
    ...WRITE,
    safer: "Run `plan` first, and have a person read it.",
    when: [{ flag: "-destroy", effect: "infra.delete" }],
  },
  "destroy destroy-all": {
    ...DELETE,
    why: "destroys everything that this configuration manages",
    safer: "`plan -destroy` shows what would go.",
  },
  "import refresh taint untaint force-unlock test apply-all": WRITE,
  state: {
    subcommands: {
      list: READ,
      show: { ...READ, when: [{ operand: SECRET_NAME, effect: "secret.read" }] },
      pull: SECRET,
      rm: unlessPreview(DELETE, "-dry-run"),
      "mv push replace-provider": unlessPreview(WRITE, "-dry-run"),
    },
  },
  workspace: { subcommands: { "list show": READ, select: BUILD, new: WRITE, delete: DELETE } },
  console: SESSION,
  "login logout": SIGN_IN,
};

const SHOWS_SECRETS: CommandNode = { ...READ, when: [{ flag: "--show-secrets", effect: "secret.read" }] };

export const infrastructureCommands: CommandSpec[] = [
  ...ansibleCommands,
  {
    program: "terraform tofu terragrunt",
    longFlags: true,
    actsOn: "cloudProfile",
    flags: {
      "-chdir -working-dir -terragrunt-working-dir": "cwd",
      "-var -backend-config -replace -lock-timeout": "text",
      "-var-file -state": "load",
      "-target": "target",
    },
    subcommands: { ...terraformCommands, "run-all run": { subcommands: terraformCommands } },
    examples: [
      ["terraform plan -destroy -var a=b", "safe"],
      ["terraform fmt -check -recursive", "safe"],
      ["tofu init -backend=false", "warning"],
      ["terraform apply --destroy", "dangerous", "infra.delete"],
      ["terraform output -raw db_password", "dangerous", "secret.read"],
      ["terraform output -json", "dangerous", "secret.read"],
      ["terragrunt run-all destroy", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "pulumi",
    actsOn: "cloudProfile",
    flags: { "-s --stack": "target", "-C --cwd": "cwd" },
    subcommands: {
      "preview pre whoami about logs": SHOWS_SECRETS,
      "up update refresh import cancel watch": unlessPreview(WRITE, "--preview-only"),
      "destroy down dn": unlessPreview(DELETE, "--preview-only"),
      stack: {
        ...SHOWS_SECRETS,
        operands: undefined,
        subcommands: {
          "ls output history export": SHOWS_SECRETS,
          select: BUILD,
          rm: DELETE,
          "init import rename change-secrets-provider": WRITE,
        },
      },
      config: {
        ...SHOWS_SECRETS,
        subcommands: {
          get: { ...READ, when: [{ operand: SECRET_NAME, effect: "secret.read" }, ...(SHOWS_SECRETS.when ?? [])] },
          "set set-all rm rm-all cp refresh env": WRITE,
        },
      },
      state: { verbs: { ...VERBS, unprotect: WRITE } },
      plugin: { subcommands: { ls: LOCAL, "*": INSTALL } },
      "login logout": SIGN_IN,
    },
    examples: [
      ["pulumi preview --diff", "safe"],
      ["pulumi stack output --show-secrets", "dangerous", "secret.read"],
      ["pulumi stack rm a", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "cdk cdktf cdk8s sam serverless sls sst",
    actsOn: "cloudProfile",
    flags: { "--profile --region --stage -s -c --context --stack-name": "text", "-a --app": "shell" },
    subcommands: {
      "diff ls list info logs traces metrics doctor validate": READ,
      "synth synthesize build print get local offline init": BUILD,
      package: { ...BUILD, when: [{ flag: "--s3-bucket --resolve-s3", effect: "infra.write" }] },
      deploy: { ...WRITE, subcommands: { list: READ } },
      invoke: { ...WRITE, subcommands: { local: BUILD } },
      "bootstrap sync watch dev import rollback publish remote": WRITE,
      "destroy delete remove gc": DELETE,
      "secret secrets": SECRET,
    },
    examples: [
      ["cdk synth", "warning"],
      ["cdk diff", "safe"],
      ["sls remove --stage a", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "packer",
    longFlags: true,
    subcommands: { "validate inspect": LOCAL, fmt: CHECKED_FORMAT, init: INSTALL, build: WRITE },
    examples: [
      ["packer validate .", "safe"],
      ["packer build .", "dangerous"],
    ],
  },
  {
    program: "tfsec checkov terrascan infracost terraform-docs cfn-lint conftest",
    ...BUILD,
    examples: [["checkov -d .", "warning"]],
  },
  byVerb({
    program: "vagrant virsh lxc incus",
    flags: { "-c --connect": "text" },
    verbs: {
      "global-status validate ssh-config dominfo dumpxml domstate *-list": READ,
      "halt reload provision launch snapshot-revert": WRITE,
      undefine: DELETE,
    },
    examples: [
      ["vagrant status", "safe"],
      ["vagrant destroy -f", "dangerous", "infra.delete"],
    ],
  }),
  byVerb({
    program: "nomad consul",
    longFlags: true,
    flags: { "-address -http-addr": "host", "-namespace -region": "text" },
    verbs: {
      "members plan validate nodes datacenters list-peers": READ,
      catalog: READ,
      "get export": SHOW_OBJECT,
      "run drain dispatch revert leave force-leave deregister gc": WRITE,
      "acl var": SECRET,
    },
    examples: [
      ["nomad job status a", "safe"],
      ["consul kv get secrets/db", "dangerous", "secret.read"],
      ["consul kv delete -recurse a/", "dangerous", "infra.delete"],
    ],
  }),
  {
    program: "salt salt-call salt-ssh",
    ...WRITE,
    when: [
      {
        maxOperands: 2,
        operand: "test\\.(?:ping|version)|grains\\.items|status\\.\\w+|disk\\.usage",
        effect: "infra.read",
      },
    ],
    examples: [
      ["salt '*' test.ping", "safe"],
      ["salt '*' state.apply", "dangerous"],
    ],
  },
  {
    program: "puppet chef-client knife",
    ...unlessPreview(WRITE, "--noop --why-run"),
    verbs: { "validate list show search status": READ, delete: DELETE },
    examples: [
      ["puppet apply --noop a.pp", "safe"],
      ["knife node delete a", "dangerous", "infra.delete"],
    ],
  },
];
