import type { Effect } from "#protocol";

/** How a command line runs under a hook. */
export type Placement =
  | { runs: "unconfined" }
  | { runs: "confined"; code: string }
  /** Unread code and a part that acts outside stand side by side in the line. */
  | { runs: "apart"; code: string; outside: string }
  /** A script holds the part that acts outside, so the line cannot be split. */
  | { runs: "unconfined if approved"; code: string; outside: string };

export interface Circumstances {
  command: string;
  /** Commands that a person has let run unconfined in this project, by their first words. */
  allowed: string[];
  /** Python packages would go into an environment in the workspace. */
  hasOwnEnvironment: boolean;
  /** What git would run in this repository. */
  git: { hasHooks: boolean; signs: boolean };
}

/** Programs that reach a daemon's socket or use a stored credential, whatever they are asked to do. */
const ACTS_OUTSIDE =
  /^(?:docker(?:-compose)?|podman|nerdctl|ssh|scp|sftp|sudo|doas|su|systemctl|kubectl|helm|gh|glab|aws|gcloud|az|holdpoint(?:-client)?)$/;
/** Programs that need only the network, or the process table. */
const NEEDS_NOTHING =
  /^(?:curl|wget|https?|xh|nc|ping|dig|nslookup|kill|pkill|killall|fuser|node|python[\d.]*|ruby|perl)$/;
const PYTHON_INSTALLER = /^(?:pip[\d.]*|uv|python[\d.]*)$/;

const isLocal = ({ traits }: Effect): boolean => !traits?.includes("elsewhere");

export function runsGitHooks({ kind, program, target, network }: Effect): boolean {
  return (
    kind === "git.write" &&
    program === "git" &&
    !network &&
    /^git (?:commit|merge|rebase|cherry-pick|revert|am)\b/.test(target)
  );
}

function staysInProject({ traits, program = "", part = "" }: Effect, { hasOwnEnvironment }: Circumstances): boolean {
  const isIntoEnvironment = hasOwnEnvironment && PYTHON_INSTALLER.test(program) && !/--user|--system| tool /.test(part);
  return isIntoEnvironment || (traits?.includes("dependencies") ?? false);
}

function needsOutside(effect: Effect, circumstances: Circumstances): boolean {
  const { kind, scope, program = "", traits = [] } = effect;
  if (!isLocal(effect) || kind === "shell.read") return false;
  if (ACTS_OUTSIDE.test(program) && !kind.startsWith("filesystem.")) return true;
  if (kind === "shell.install") return !staysInProject(effect, circumstances);
  if (runsGitHooks(effect)) return circumstances.git.signs;
  if (/^filesystem\.(?!read)/.test(kind)) return scope === "host";
  const isRemote = /^(?:api|infra)\.|^git\.(?:push|rewrite)|^shell\.(?:network|sudo|system)/.test(kind);
  return isRemote && scope !== "workspace" && !traits.includes("loopback") && !NEEDS_NOTHING.test(program);
}

function isUnread(effect: Effect, circumstances: Circumstances): boolean {
  if (!isLocal(effect) || needsOutside(effect, circumstances)) return false;
  return /^shell\.(?:run|opaque|install)$/.test(effect.kind) || (runsGitHooks(effect) && circumstances.git.hasHooks);
}

/** Code that is no reason to split a line: it stood in the line and was read, only sets variables, or is a git hook. */
function isSlight(effect: Effect): boolean {
  const { kind, target } = effect;
  return runsGitHooks(effect) || (kind === "shell.run" && /^inline |(?:^|\/)bin\/activate$/.test(target));
}

/** Unread code runs confined, and the whole line with it. */
export function placementOf(effects: Effect[], circumstances: Circumstances): Placement {
  const { command, allowed } = circumstances;
  const partOf = ({ part = command }: Effect): string => part;
  const isInLine = (effect: Effect): boolean => command.includes(partOf(effect).replace(/…$/, ""));
  const outside = effects.filter((effect) => needsOutside(effect, circumstances));
  const unread = effects.filter((effect) => isUnread(effect, circumstances));
  // What a script runs goes as the script does.
  const started = unread.some(isInLine) ? unread.filter(isInLine) : unread;
  const isAllowed = (effect: Effect): boolean => allowed.some((words) => `${partOf(effect)} `.startsWith(`${words} `));
  const code = started.filter((effect) => !isAllowed(effect));
  const first = code.find((effect) => !isSlight(effect)) ?? code[0];
  if (!first) return { runs: "unconfined" };
  if (outside.length === 0) return { runs: "confined", code: partOf(first) };
  // In `sudo make install`, the code is what was approved to act outside. That does not hold for a mere redirect.
  const starters = outside.filter(({ kind }) => !kind.startsWith("filesystem.")).map(partOf);
  const beside = code.find((effect) => !isSlight(effect) && !starters.some((part) => part.includes(partOf(effect))));
  if (!beside) return { runs: "unconfined" };
  const inLine = outside.find(isInLine);
  const parts = { code: partOf(beside), outside: partOf(inLine ?? outside[0] ?? beside) };
  return { runs: inLine ? "apart" : "unconfined if approved", ...parts };
}
