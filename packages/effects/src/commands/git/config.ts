import type { Effect } from "#protocol";
import { effect, opaque } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { CHOOSES_REMOTE, MOVES_REMOTE } from "../../place/remotes.ts";
import { noteRewrite } from "../../place/switches.ts";
import { namesSecret } from "../../redact/secret-names.ts";
import { runProgram, runShell, type Scene } from "../../scene.ts";
import { hookEffects } from "../../shell/environment.ts";
import type { Call } from "../../spec/types.ts";
import { isOneOf, quoted, UNKNOWN } from "../../text.ts";

const HOLDS_COMMAND =
  /^(?:core\.(?:pager|editor|sshcommand|askpass|fsmonitor|gitproxy)|pager\..*|sequence\.editor|diff\.external|interactive\.difffilter|.*\.(?:textconv|command|cmd|driver|clean|smudge|process|program|uploadpack|receivepack))$/;
const REDIRECTS =
  /^(?:core\.(?:hookspath|worktree)|include|credential|url\.|protocol\.|remote\.|push\.default|clean\.|http\..*(?:proxy|sslverify)|init\.templatedir|submodule\..*update|uploadpack\.|\0)/;

function settingEffects(scene: Scene, name: string, value: string): Effect[] {
  const key = name.toLowerCase();
  if (key.startsWith("alias.")) return runShell(value.startsWith("!") ? value.slice(1) : `git ${value}`, scene);
  if (HOLDS_COMMAND.test(key)) return value === "" ? [] : hookEffects(scene, value);
  return REDIRECTS.test(key)
    ? [opaque(scene, name, `sets ${name}, which changes what git runs or where it connects`)]
    : [];
}

/** Settings given with `-c`, which apply whatever the subcommand. */
export function overrideEffects(call: Call): Effect[] {
  const given = [
    ...call.values("-c").filter((pair) => /[=\0]/.test(pair)),
    ...call.values("--config-env").map((pair) => `${pair.split("=", 1)[0]}=${UNKNOWN}`),
  ];
  if (call.flags.some(({ name, value }) => name === "--exec-path" && value))
    return [opaque(call.scene, "git", "makes git run its subcommands from another folder")];
  return given.flatMap((pair) => {
    const [name = "", ...value] = pair.split("=");
    return settingEffects(call.scene, name, value.join("="));
  });
}

export function configEffects(call: Call): Effect[] {
  const { scene } = call;
  const verb = isOneOf(call.operands[0], "get list set unset edit rename-section remove-section")
    ? call.operands[0]
    : undefined;
  const [name = "", value] = call.operands.slice(verb ? 1 : 0);
  const looks = isOneOf(verb, "get list") || call.has("-l --list --get --get-all --get-regexp --get-urlmatch");
  const changes =
    verb !== undefined || value !== undefined || call.has("--unset --unset-all -e --edit --remove-section");
  if ((looks || !changes) && (namesSecret(name) || /extraheader$/i.test(name)))
    return [effect(scene, "secret.read", name, `shows ${name}`)];
  if (looks || !changes) return [effect(scene, "git.read", name || "settings", "reads git's settings")];
  const file = call.has("--global")
    ? "~/.gitconfig"
    : call.has("--system")
      ? "/etc/gitconfig"
      : call.value("-f --file");
  const change =
    file === undefined
      ? [effect(scene, "git.write", name, `sets ${name} for this repository`)]
      : fileEffects(scene, "edit", file);
  if (MOVES_REMOTE.test(name)) noteRewrite(scene, "git");
  if (CHOOSES_REMOTE.test(name)) scene.reading.upstream = UNKNOWN;
  const set = settingEffects(scene, name, value ?? "");
  // A saved command runs later, unseen, whenever anyone uses git here.
  const staysOn = set.length > 0 && HOLDS_COMMAND.test(name.toLowerCase());
  return [
    ...change,
    ...set,
    ...(staysOn ? [opaque(scene, name, `makes git run a command of its own as ${name}`)] : []),
  ];
}

export function runsOperands(call: Call): Effect[] {
  const [first = "", ...rest] = call.operands;
  return rest.length === 0 ? runShell(first, call.scene) : runProgram(call.operands, call.scene);
}

/** `git -c alias.st=status st` runs what the alias stands for. */
export function aliasEffects(word: string, argv: readonly string[], scene: Scene): Effect[] | undefined {
  const at = argv.findIndex((each, index) => each === word && !isOneOf(argv[index - 1], "-c -C"));
  const prefix = `alias.${word.toLowerCase()}=`;
  const given = argv.slice(0, at).findLastIndex((each) => each.toLowerCase().startsWith(prefix));
  if (at < 0 || argv[given - 1] !== "-c") return undefined;
  const [value, rest] = [argv[given]?.slice(prefix.length) ?? "", argv.slice(at + 1).map(quoted)];
  const start = value.startsWith("!")
    ? [value.slice(1)]
    : [
        ...argv
          .slice(0, at)
          .toSpliced(given - 1, 2)
          .map(quoted),
        value,
      ];
  return runShell([...start, ...rest].join(" "), scene);
}
