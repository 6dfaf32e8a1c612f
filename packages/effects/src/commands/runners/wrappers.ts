import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { scriptEffects } from "../../files/scripts.ts";
import { runProgram, runShell, type Scene } from "../../scene.ts";
import { leadingAssignments, settingEffects } from "../../shell/environment.ts";
import { assign, isSecretVariable } from "../../shell/variables.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isKnown, quoted, UNKNOWN } from "../../text.ts";

function showsEnvironment(scene: Scene): Effect[] {
  return [
    effect(scene, "secret.read", "environment", "prints variables that may be secret", {
      safer: "Print the one variable that you need, such as `printenv PATH`.",
    }),
  ];
}

/** `NAME=value ... command`, as `env` and `sudo` take it. */
export function assignAndRun(call: Call): Effect[] {
  const { scene, effects, argv } = leadingAssignments(call.scene, call.operands);
  return [...effects, ...runProgram(argv, scene, call.stdin)];
}

function envEffects(call: Call): Effect[] {
  const split = call.value("-S --split-string");
  const operands = call.operands[0] === "-" ? call.operands.slice(1) : call.operands;
  if (split !== undefined) return runShell(["env", split, ...operands.map(quoted)].join(" "), call.scene, call.stdin);
  const unset = call.values("-u --unset").flatMap((name) => settingEffects(call.scene, name, ""));
  const prints = operands.every((word) => word.includes("=")) && !call.has("-i");
  return [...unset, ...(prints ? showsEnvironment(call.scene) : assignAndRun({ ...call, operands }))];
}

function shellEffects(call: Call): Effect[] {
  const { scene, stdin } = call;
  const start = call.operands.findIndex((word) => !/^[+-][a-z]*$/.test(word));
  const [first, ...rest] = start < 0 ? [] : call.operands.slice(start);
  // A new shell may not inherit a variable, in which case it would be empty there.
  const inner = {
    ...scene,
    variables: new Map([...scene.variables].filter(([name]) => scene.reading.exported.has(name))),
  };
  if (call.has("-c --command") || call.operands.slice(0, Math.max(start, 0)).includes("-c"))
    return runShell(first ?? UNKNOWN, assign(assign(inner, "0", rest[0] ?? "sh"), "@", rest.slice(1)), stdin);
  if (call.has("-n") && start <= 0) return [];
  if (first !== undefined && !call.has("-s")) return scriptEffects(inner, first, rest, true);
  return runShell(stdin ?? UNKNOWN, assign(inner, "@", call.operands));
}

const MOST_ITEMS = 64;

function itemsOf(stdin: string | undefined, byLine: boolean): string[] {
  const items = (stdin ?? UNKNOWN).split(byLine ? "\n" : /\s+/).filter(Boolean);
  return items.length === 0 || items.length > MOST_ITEMS || /["'\\]/.test(stdin ?? "") ? [UNKNOWN] : items;
}

function xargsEffects(call: Call): Effect[] {
  const { operands, scene } = call;
  const mark = call.value("-I -J --replace") ?? (call.has("-i --replace") ? "{}" : undefined);
  const items =
    call.has("-a --arg-file -d --delimiter") && !call.stdin?.includes("*")
      ? [UNKNOWN]
      : itemsOf(call.stdin, mark !== undefined);
  if (operands.length === 0) return [];
  if (mark !== undefined)
    return items.flatMap((item) =>
      runProgram(
        operands.map((word) => word.split(mark).join(item)),
        scene,
      ),
    );
  const batches = call.has("-n -L --max-args") && items.length > 1 ? [items, ...items.map((item) => [item])] : [items];
  return batches.flatMap((batch) => runProgram([...operands, ...batch], scene));
}

function parallelEffects({ operands, scene, stdin }: Call): Effect[] {
  const at = operands.findIndex((word) => word.startsWith(":::"));
  const command = (at < 0 ? operands : operands.slice(0, at)).join(" ");
  const items = at < 0 ? itemsOf(stdin, true) : operands[at] === ":::" ? operands.slice(at + 1) : [UNKNOWN];
  const template = /\{[./\d]*\}/.test(command) ? command : `${command} {}`;
  return items.flatMap((item) =>
    runShell(command === "" ? item : template.replace(/\{[./\d]*\}/g, () => quoted(item)), scene),
  );
}

export const wrapperCommands: CommandSpec[] = [
  {
    program: "sh bash zsh dash ksh ash fish csh tcsh",
    flagsFirst: true,
    flags: { "-o -O": "text", "--rcfile --init-file": "script" },
    handler: shellEffects,
    examples: [
      ["bash -euo pipefail -c 'ls'", "safe"],
      [`sh -c 'rm -rf "$1"' _ dist`, "warning"],
      ["bash scripts/check.sh", "warning"],
      ["echo bHM= | base64 -d | sh", "dangerous", "shell.opaque"],
      ["bash <(cat x)", "dangerous"],
    ],
  },
  {
    program: "env cross-env",
    flagsFirst: true,
    flags: { "-u --unset -S --split-string": "text", "-C --chdir": "cwd" },
    handler: envEffects,
    examples: [
      ["env A=1 ls", "safe"],
      ["env", "dangerous", "secret.read"],
      ["env LD_PRELOAD=./a.so ls", "dangerous"],
    ],
  },
  {
    program: "printenv",
    handler: ({ operands, scene }) =>
      operands.length === 0 || operands.some((name) => !isKnown(name) || isSecretVariable(name))
        ? showsEnvironment(scene)
        : [],
    examples: [
      ["printenv PATH", "safe"],
      ["printenv GITHUB_TOKEN", "dangerous"],
    ],
  },
  {
    program: "sudo doas pkexec run0 gosu su-exec",
    effect: "shell.sudo",
    safer: "Do it without raised rights, or ask a person to.",
    flagsFirst: true,
    flags: { "-u --user -g --group -p -C -h -U": "text", "-D --chdir": "cwd" },
    handler: assignAndRun,
    examples: [["sudo -u root rm -rf /", "dangerous", "filesystem.delete"]],
  },
  {
    program: "su runuser newgrp sudoedit nsenter chroot unshare setpriv capsh",
    effect: "shell.sudo",
    flags: { "-c --command": "shell" },
    examples: [["su -c ls", "dangerous", "shell.sudo"]],
  },
  {
    program: "command",
    runs: {},
    when: [{ flag: "-v -V", runs: undefined }],
    examples: [
      ["command -v sudo", "safe"],
      ["command -p rm -rf src", "dangerous"],
    ],
  },
  {
    program:
      "exec builtin nohup setsid caffeinate unbuffer chronic busybox toybox noglob eatmydata ccache sccache winpty tini dumb-init",
    flags: { "-a": "text" },
    runs: {},
    examples: [
      ["nohup ls", "safe"],
      ["busybox rm -rf src", "dangerous"],
    ],
  },
  {
    program: "nice ionice stdbuf",
    flags: { "-n --adjustment -c -i -o -e": "text" },
    runs: {},
    when: [{ flag: "-p", effect: "shell.system" }],
    examples: [["nice -n 5 ls", "safe"]],
  },
  {
    program: "time gtime",
    flags: { "-f --format": "text", "-o --output": "write" },
    runs: {},
    examples: [["/usr/bin/time -v ls", "safe"]],
  },
  {
    program: "timeout gtimeout taskset chrt",
    flags: { "-s --signal -k --kill-after": "text" },
    runs: { after: 1 },
    when: [{ flag: "-p", effect: "shell.system" }],
    examples: [["timeout -s KILL 5 rm -rf src", "dangerous"]],
  },
  {
    program: "flock",
    flags: { "-w --timeout -E": "text", "-c --command": "shell" },
    runs: { after: 1 },
    examples: [["flock /tmp/l -c 'rm -rf src'", "dangerous", "filesystem.delete"]],
  },
  {
    program: "watch",
    flags: { "-n --interval": "text" },
    runs: { shell: true },
    examples: [["watch -n 1 'ls | wc -l'", "safe"]],
  },
  {
    program: "strace ltrace valgrind xvfb-run fakeroot",
    flags: { "-e -s -E --server-args": "text", "-o": "write", "-p": "text" },
    runs: {},
    when: [{ flag: "-p", effect: "shell.system" }],
    examples: [["strace -f -e trace=open ls", "safe"]],
  },
  {
    program: "entr watchexec dotenv env-cmd",
    effect: "shell.run",
    flags: { "-e -w -f -i": "text" },
    runs: { shell: true },
    examples: [["dotenv -e .env.test -- rm -rf src", "dangerous"]],
  },
  {
    program: "hyperfine concurrently",
    flags: {
      "-w --warmup -r --runs -n --names -c": "text",
      "-p --prepare --setup --cleanup": "shell",
      "--export-json --export-markdown": "write",
    },
    operands: "shell",
    examples: [["hyperfine -w 3 'ls -R'", "safe"]],
  },
  {
    program: "script",
    flags: { "-c --command": "shell" },
    operands: "write",
    runs: { after: 1 },
    examples: [["script -qc 'git reset --hard' /dev/null", "dangerous"]],
  },
  {
    program: "xargs gxargs",
    flagsFirst: true,
    flags: { "-I -J -n -L -P -s -d -E --max-args --max-procs --delimiter": "text", "-a --arg-file": "read" },
    handler: xargsEffects,
    examples: [
      ["find . -name '*.pyc' | xargs rm", "warning"],
      ["grep -rl a src | xargs sed -i s/a/b/", "warning"],
      ["cat list | xargs rm", "dangerous"],
    ],
  },
  {
    program: "parallel",
    flagsFirst: true,
    flags: { "-j --jobs -n -N": "text" },
    when: [{ flag: "-S --sshlogin", effect: "shell.opaque" }],
    handler: parallelEffects,
    examples: [["parallel rm -rf ::: dist src", "dangerous"]],
  },
  {
    program: "rtk",
    runs: {},
    subcommands: {
      "gain discover": "shell.read",
      "read smart json log": { operands: "read" },
      "proxy err test summary": { runs: { shell: true } },
      lint: "shell.run",
    },
    examples: [
      ["rtk git status", "safe"],
      ["rtk git reset --hard", "dangerous"],
    ],
  },
  {
    program: "direnv",
    subcommands: { exec: { effect: "shell.run", runs: { after: 1 } }, status: "shell.read" },
    examples: [["direnv exec . rm -rf src", "dangerous"]],
  },
  {
    program: "history",
    effect: "secret.read",
    why: "shows or clears past commands, which often hold secrets",
    examples: [["history", "dangerous"]],
  },
  {
    program: "hash",
    when: [{ flag: "-p", effect: "shell.opaque" }],
    examples: [
      ["hash -r", "safe"],
      ["hash -p /bin/rm ls", "dangerous"],
    ],
  },
  {
    program: "holdpoint holdpoint-client",
    flags: { "--policy --workspace --platform --agent": "text" },
    subcommands: {
      "check status pending doctor help": "shell.read",
      run: { effect: "shell.run", runs: { shell: true } },
      policy: { subcommands: { "validate test replay": "shell.read", "*": "guard.tamper" } },
      audit: { subcommands: { verify: "shell.read", "*": "guard.tamper" } },
      "*": { effect: "guard.tamper", why: "uses an operator's command of Holdpoint", safer: "Ask a person to run it." },
    },
    examples: [
      ["holdpoint check -- rm -rf /", "safe"],
      ["npx holdpoint --json approve 1", "dangerous", "guard.tamper"],
      ['holdpoint "$X" 1', "dangerous", "guard.tamper"],
    ],
  },
];
