import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { elsewhere, runShell } from "../../scene.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isOneOf } from "../../text.ts";
import { BUILD, INSTALL, LOCAL, SECRET, unlessPreview, WRITE } from "../cloud/verbs.ts";

const FLAGS = {
  "-i --inventory --private-key --vault-password-file": "load",
  "-m --module-name -a --args -e --extra-vars -l --limit -u --user -t --tags --skip-tags -f --forks -c --connection --become-user":
    "text",
} as const;

function moduleEffects(call: Call): Effect[] {
  const { scene } = call;
  const hosts = call.operands[0] ?? "";
  const module = (call.value("-m --module-name") ?? "command").replace(/^ansible\.builtin\./, "");
  const given = call.value("-a --args") ?? "";
  // A template in the arguments is run on this machine.
  if (given.includes("{{"))
    return [effect(scene, "shell.opaque", hosts, "runs a template that is filled in at run time")];
  if (call.has("--list-hosts") || isOneOf(module, "ping setup gather_facts stat find service_facts package_facts")) {
    return [effect(scene, "infra.read", hosts, `looks at ${hosts}`)];
  }
  if (!isOneOf(module, "command shell raw")) {
    return [
      effect(
        scene,
        /state=absent/.test(given) ? "infra.delete" : "infra.write",
        hosts,
        `runs the module ${module} on ${hosts}`,
      ),
    ];
  }
  const risk = call.has("-b --become") ? "dangerous" : undefined;
  return [
    effect(scene, "infra.write", hosts, `runs a command on ${hosts}`, { risk }),
    ...runShell(given, elsewhere(scene, hosts)),
  ];
}

export const ansibleCommands: CommandSpec[] = [
  {
    program: "ansible",
    flags: FLAGS,
    handler: moduleEffects,
    examples: [
      ["ansible all -m ping", "safe"],
      ["ansible web -a uptime", "dangerous", "infra.write"],
      ["ansible web -m shell -a 'rm -rf /srv'", "dangerous", "filesystem.delete"],
    ],
  },
  {
    program: "ansible-playbook",
    flags: FLAGS,
    ...unlessPreview(WRITE, "-C --check --syntax-check --list-tasks --list-hosts --list-tags"),
    examples: [
      ["ansible-playbook site.yml --check --diff", "safe"],
      ["ansible-playbook -i live site.yml", "dangerous", "infra.write"],
    ],
  },
  {
    program: "ansible-inventory ansible-doc ansible-config",
    ...LOCAL,
    flags: { "--output": "write" },
    examples: [["ansible-inventory --graph", "safe"]],
  },
  {
    program: "ansible-galaxy",
    verbs: {
      "list info search": LOCAL,
      "init build": BUILD,
      "install remove": INSTALL,
      "publish import delete": WRITE,
    },
    examples: [["ansible-galaxy collection list", "safe"]],
  },
  {
    program: "ansible-vault",
    subcommands: { "view decrypt edit rekey": SECRET, "encrypt create": { operands: "edit" }, encrypt_string: LOCAL },
    examples: [["ansible-vault view a.yml", "dangerous", "secret.read"]],
  },
];
