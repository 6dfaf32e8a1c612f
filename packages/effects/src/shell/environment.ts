// Variables that make a harmless program run another, or point it at production.
import type { Effect } from "#protocol";
import { effect, opaque } from "../effect.ts";
import { fileEffects } from "../files/file-effects.ts";
import { scriptEffects } from "../files/scripts.ts";
import { runShell, type Scene, withMarkers } from "../scene.ts";
import { isOneOf, UNKNOWN } from "../text.ts";
import { assign } from "./variables.ts";

const HOLDS_COMMAND = `PAGER GIT_PAGER MANPAGER GH_PAGER AWS_PAGER PSQL_PAGER SYSTEMD_PAGER BAT_PAGER EDITOR VISUAL GIT_EDITOR
  GIT_SEQUENCE_EDITOR KUBE_EDITOR GIT_EXTERNAL_DIFF KUBECTL_EXTERNAL_DIFF GIT_ASKPASS SSH_ASKPASS SUDO_ASKPASS
  GIT_PROXY_COMMAND PROMPT_COMMAND RUSTC_WRAPPER GIT_SSH GIT_SSH_COMMAND RSYNC_RSH BROWSER GH_EDITOR RUSTC_WORKSPACE_WRAPPER`;
const LOADS_CODE = `LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES BASH_ENV ZDOTDIR GIT_EXEC_PATH GIT_CONFIG_PARAMETERS
  GIT_CONFIG_COUNT GIT_TEMPLATE_DIR GIT_ALLOW_PROTOCOL LESSOPEN LESSCLOSE PERL5OPT PERL5DB GCONV_PATH TAR_OPTIONS
  RIPGREP_CONFIG_PATH npm_config_script_shell NPM_CONFIG_SCRIPT_SHELL`;

/** What setting a variable does to the programs that inherit it. */
export function settingEffects(scene: Scene, name: string, value: string): Effect[] {
  if (name.startsWith("HOLDPOINT_")) {
    return [effect(scene, "guard.tamper", name, `sets ${name}, which changes how Holdpoint runs`)];
  }
  if (value === "" || value === "/dev/null") return [];
  if (isOneOf(name, HOLDS_COMMAND)) return hookEffects(scene, value);
  const injects =
    /^(?:NODE_OPTIONS|RUBYOPT|JAVA_TOOL_OPTIONS|GOFLAGS)$/.test(name) &&
    /data:|-javaagent|-toolexec|-exec\b/.test(value);
  const prompts = /^PS[0-4]$/.test(name) && /\$\(|`/.test(value);
  if (injects || prompts || isOneOf(name, LOADS_CODE) || /^(?:BASH_FUNC_|GIT_CONFIG_(?:GLOBAL|SYSTEM)$)/.test(name)) {
    return [opaque(scene, name, `sets ${name}, which makes programs load other code`)];
  }
  if (/^(?:(?:PIP|UV)_(?:EXTRA_|DEFAULT_)?INDEX(?:_URL)?|(?:NPM_CONFIG|YARN)_REGISTRY)$/i.test(name)) {
    return [effect(scene, "shell.install", name, `sets ${name}, which changes where packages come from`)];
  }
  if (name === "NODE_OPTIONS") {
    const loaded = [...value.matchAll(/(?:-r|--require|--import|--loader)[= ]([./~]\S+)/g)];
    return loaded.flatMap(([, file]) => scriptEffects(scene, file ?? UNKNOWN));
  }
  if (isOneOf(name, "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE"))
    return fileEffects(scene, "edit", value.replace(/\/?\.git\b.*/, "") || ".");
  const searchesProject = isOneOf(name, "PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH");
  return searchesProject ? [effect(scene, "shell.run", name, `changes ${name}, and so which code a name runs`)] : [];
}

/** A command that a program is told to use as its pager, editor or transport. */
export function hookEffects(scene: Scene, command: string): Effect[] {
  const plain =
    /^(?:cat|less|more|true|false|:|vim?|nvim|nano|emacs|code|delta|diff|sccache|ssh)(?: +-[A-Za-z-]+)*$/.test(command);
  const plainSsh =
    /^ssh(?: +(?:-v+|-[ip] +[\w./~-]+|-o *(?:StrictHostKeyChecking|BatchMode|IdentitiesOnly|ConnectTimeout)=[\w-]+))+$/.test(
      command,
    );
  return plain || plainSsh ? [] : runShell(command, scene, UNKNOWN);
}

export function withVariable(scene: Scene, name: string, value: string): Scene {
  const steers = /ENV|PROFILE|CONTEXT|HOST|UR[LI]|STAGE|WORKSPACE|CONFIG|PROJECT|NAMESPACE|DATABASE|STACK|ADDR/.test(
    name,
  );
  return assign(steers ? withMarkers(scene, [value]) : scene, name, value);
}

/** Reads the `NAME=value` words that lead a command given to `env`, `sudo` and their kin. */
export function leadingAssignments(
  outer: Scene,
  words: readonly string[],
): { scene: Scene; effects: Effect[]; argv: string[] } {
  const effects: Effect[] = [];
  let scene = outer;
  let at = 0;
  for (; /^[^=\s\0]+=/.test(words[at] ?? ""); at++) {
    const word = words[at] ?? "";
    const [name, value] = [word.slice(0, word.indexOf("=")), word.slice(word.indexOf("=") + 1)];
    effects.push(...settingEffects(scene, name, value));
    scene.reading.exported.add(name);
    scene = withVariable(scene, name, value);
  }
  return { scene, effects, argv: words.slice(at) };
}

/** The same for `make` and `rake`, which take such words anywhere. */
export function withSettings(scene: Scene, words: readonly string[]): ReturnType<typeof leadingAssignments> {
  return leadingAssignments(scene, [
    ...words.filter((word) => word.includes("=")),
    ...words.filter((word) => !word.includes("=")),
  ]);
}
