import { runProgram, runShell } from "../../scene.ts";
import type { CommandSpec } from "../../spec/types.ts";
import { UNKNOWN } from "../../text.ts";
import { assignAndRun, envCommands } from "./env.ts";
import { shells } from "./shells.ts";
import { xargsCommands } from "./xargs.ts";

/** Runs the command that follows its flags. A flag that is not listed could change which command that is. */
const wraps = { listsEveryFlag: true, runs: {} } as const;
const changesProcess = { effect: "shell.system", runs: undefined } as const;

export const wrapperCommands: CommandSpec[] = [
  shells,
  ...envCommands,
  ...xargsCommands,
  {
    program: "sudo doas pkexec run0 gosu su-exec",
    effect: "shell.sudo",
    safer: "Do it without raised rights, or ask a person to.",
    flagsFirst: true,
    flags: {
      "-u --user -g --group -p --prompt -C --close-from -h --host -U --other-user -R --chroot -r --role -t --type -T --command-timeout":
        "text",
      "-D --chdir": "cwd",
    },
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
    ...wraps,
    flags: { "-p -v -V": "switch" },
    when: [{ flag: "-v -V", runs: undefined }],
    examples: [
      ["command -v sudo", "safe"],
      ["command -p rm -rf src", "dangerous"],
    ],
  },
  {
    program: "builtin nohup busybox toybox noglob eatmydata winpty",
    ...wraps,
    examples: [
      ["nohup ls", "safe"],
      ["busybox rm -rf src", "dangerous"],
      ["busybox --install /bin", "dangerous"],
    ],
  },
  {
    program: "exec",
    ...wraps,
    flags: { "-a": "text", "-c -l": "switch" },
    examples: [["exec -a ls rm -rf src", "dangerous", "filesystem.delete"]],
  },
  {
    program: "setsid",
    ...wraps,
    flags: { "-c --ctty -f --fork -w --wait": "switch" },
    examples: [["setsid -f ls", "safe"]],
  },
  {
    program: "caffeinate",
    ...wraps,
    flags: { "-t -w": "text", "-d -i -m -s -u": "switch" },
    examples: [["caffeinate -i -t 60 ls", "safe"]],
  },
  {
    program: "unbuffer chronic tini dumb-init",
    ...wraps,
    flags: { "-v --verbose -s -g -w -c --single-child": "switch" },
    examples: [["tini -g -- ls", "safe"]],
  },
  {
    program: "ccache sccache",
    ...wraps,
    flags: { "-s --show-stats -z --zero-stats -v -V": "switch" },
    examples: [["ccache -s", "safe"]],
  },
  {
    program: "nice",
    ...wraps,
    abbreviates: true,
    flags: { "-n --adjustment": "text", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9": "switch" },
    examples: [
      ["nice -n 5 ls", "safe"],
      ["nice -19 ls", "safe"],
    ],
  },
  {
    program: "ionice",
    ...wraps,
    flags: { "-c --class -n --classdata": "text", "-t --ignore -p --pid -P --pgid -u --uid": "switch" },
    when: [{ flag: "-p --pid -P --pgid -u --uid", ...changesProcess }],
    examples: [
      ["ionice -c 3 ls", "safe"],
      ["ionice -c 3 -P 1", "dangerous", "shell.system"],
    ],
  },
  {
    program: "stdbuf gstdbuf",
    ...wraps,
    abbreviates: true,
    flags: { "-i -o -e --input --output --error": "text" },
    examples: [["stdbuf -oL --error 0 ls", "safe"]],
  },
  {
    program: "time gtime",
    ...wraps,
    abbreviates: true,
    flags: {
      "-f --format": "text",
      "-o --output": "write",
      "-a --append -p --portability -q --quiet -v --verbose -l -h": "switch",
    },
    examples: [["/usr/bin/time -v ls", "safe"]],
  },
  {
    program: "timeout gtimeout",
    ...wraps,
    abbreviates: true,
    flags: { "-s --signal -k --kill-after": "text", "-v --verbose -f --foreground -p --preserve-status": "switch" },
    runs: { after: 1 },
    examples: [
      ["timeout -s KILL 5 rm -rf src", "dangerous"],
      ["timeout --sig KILL 5 rm -rf src", "dangerous", "filesystem.delete"],
      ["timeout --new-flag 5 ls", "dangerous", "shell.opaque"],
    ],
  },
  {
    program: "taskset",
    ...wraps,
    flags: { "-a --all-tasks -c --cpu-list -p --pid": "switch" },
    runs: { after: 1 },
    when: [{ flag: "-p --pid", ...changesProcess }],
    examples: [["taskset -c 0 ls", "safe"]],
  },
  {
    program: "chrt",
    listsEveryFlag: true,
    flagsFirst: true,
    flags: {
      "-T --sched-runtime -P --sched-period -D --sched-deadline": "text",
      "-b --batch -d --deadline -f --fifo -i --idle -o --other -r --rr -R --reset-on-fork": "switch",
      "-a --all-tasks -m --max -v --verbose -p --pid": "switch",
    },
    when: [{ flag: "-p --pid", effect: "shell.system", handler: undefined }],
    // Newer versions do without the priority.
    handler: ({ operands, scene, stdin }) =>
      runProgram(operands.slice(/^\d+$/.test(operands[0] ?? "") ? 1 : 0), scene, stdin),
    examples: [["chrt -i 0 ls", "safe"]],
  },
  {
    program: "flock",
    ...wraps,
    flags: {
      "-w --wait --timeout -E --conflict-exit-code": "text",
      "-c --command": "shell",
      "-s --shared -x -e --exclusive -u --unlock -n --nb --nonblock -o --close -F --no-fork --verbose": "switch",
    },
    runs: { after: 1 },
    examples: [["flock /tmp/l -c 'rm -rf src'", "dangerous", "filesystem.delete"]],
  },
  {
    program: "watch",
    repeats: true,
    ...wraps,
    flags: {
      "-n --interval -q --equexit": "text",
      "-d --differences": "attached",
      "-b --beep -c --color -e --errexit -g --chgexit -p --precise -t --no-title -w --no-wrap -x --exec": "switch",
    },
    runs: { shell: true },
    when: [{ flag: "-x --exec", runs: {} }],
    examples: [
      ["watch -n 1 'ls | wc -l'", "safe"],
      ["watch -x sh -c 'rm -rf src'", "dangerous", "filesystem.delete"],
    ],
  },
  {
    program: "strace ltrace",
    ...wraps,
    flags: {
      "-e -s -a -p -P --trace --attach": "text",
      "-o --output": "write",
      "-c -C -f -i -k -q -r -t -T -v -w -x -y -z -Z --follow-forks --summary-only": "switch",
    },
    when: [
      { flag: "-p --attach", effect: "shell.system" },
      { flag: "-o --output", value: "[|!].*", effect: "shell.opaque", why: "pipes its trace into a command" },
    ],
    examples: [
      ["strace -f -e trace=open ls", "safe"],
      ["strace -o '|sh' ls", "dangerous", "shell.opaque"],
      ["strace -E LD_PRELOAD=./a.so ls", "dangerous", "shell.opaque"],
    ],
  },
  {
    program: "valgrind",
    ...wraps,
    flags: {
      "-q --quiet -v --verbose -s": "switch",
      "--tool --leak-check --show-leak-kinds --errors-for-leak-kinds --track-origins --track-fds --trace-children":
        "attached",
      "--error-exitcode --error-limit --num-callers --show-reachable --suppressions --gen-suppressions": "attached",
      "--log-file --xml-file --callgrind-out-file --cachegrind-out-file --massif-out-file": "write",
    },
    examples: [["valgrind -q --leak-check=full ls", "safe"]],
  },
  {
    program: "xvfb-run",
    ...wraps,
    flags: {
      "-s --server-args -n --server-num -w --wait": "text",
      "-e --error-file": "write",
      "-a --auto-servernum -d --auto-display": "switch",
    },
    examples: [["xvfb-run -a -s '-screen 0 640x480x24' npm test", "warning"]],
  },
  {
    program: "fakeroot",
    ...wraps,
    flags: { "-u --unknown-is-real": "switch" },
    handler: ({ operands, scene, stdin }) => (operands.length === 0 ? runShell(stdin ?? UNKNOWN, scene) : []),
    examples: [["echo 'rm -rf src' | fakeroot", "dangerous", "filesystem.delete"]],
  },
  {
    program: "dotenv env-cmd",
    ...wraps,
    effect: "shell.run",
    flags: {
      "-e -f --file --environments -r --rc-file": "text",
      "-c": "attached",
      "-o --override --no-override --fallback --silent --verbose --debug --no-expand": "switch",
    },
    examples: [
      ["dotenv -e .env.test -- rm -rf src", "dangerous"],
      ["dotenv -- sh -c 'rm -rf src'", "dangerous", "filesystem.delete"],
    ],
  },
  {
    program: "entr",
    repeats: true,
    ...wraps,
    effect: "shell.run",
    flags: { "-a -c -d -n -p -r -s -z": "switch" },
    when: [{ flag: "-s", runs: { shell: true } }],
    examples: [["ls | entr sh -c 'rm -rf src'", "dangerous", "filesystem.delete"]],
  },
  {
    program: "watchexec",
    repeats: true,
    ...wraps,
    effect: "shell.run",
    flags: {
      "-e --exts -w --watch -f --filter -i --ignore -d --debounce -s --signal": "text",
      "-c --clear": "attached",
      "-r --restart -p --postpone -q --quiet -n": "switch",
    },
    runs: { shell: true },
    when: [{ flag: "-n", runs: {} }],
    examples: [["watchexec -r -e ts -- npm test", "warning"]],
  },
  {
    program: "hyperfine",
    repeats: true,
    listsEveryFlag: true,
    flags: {
      "-w --warmup -r --runs -m --min-runs -M --max-runs -n --command-name -u --time-unit --style --sort": "text",
      "-p --prepare -s --setup -c --cleanup -C --conclude --reference": "shell",
      "--export-json --export-markdown --export-csv": "write",
      "-N -i --ignore-failure --show-output": "switch",
    },
    operands: "shell",
    examples: [
      ["hyperfine -w 3 'ls -R'", "safe"],
      ["hyperfine -c 'rm -rf src' ls", "dangerous", "filesystem.delete"],
    ],
  },
  {
    program: "concurrently",
    listsEveryFlag: true,
    flags: {
      "-n --names -c --prefix-colors -p --prefix -s --success -m --max-processes --restart-tries": "text",
      "-k --kill-others --kill-others-on-fail -r --raw -g --group -i --handle-input --no-color --timings": "switch",
    },
    operands: "shell",
    examples: [["concurrently -r 'rm -rf src' ls", "dangerous", "filesystem.delete"]],
  },
  {
    program: "script",
    ...wraps,
    flags: { "-c --command": "shell", "-a --append -e --return -f -F --flush -q --quiet": "switch" },
    operands: "write",
    runs: { after: 1 },
    // With no command, it starts a shell that reads its input.
    handler: ({ operands, scene, stdin, has }) =>
      operands.length > 1 || has("-c --command") ? [] : runShell(stdin ?? UNKNOWN, scene),
    examples: [
      ["script -qc 'git reset --hard' /dev/null", "dangerous"],
      ["echo 'rm -rf src' | script -q /dev/null", "dangerous", "filesystem.delete"],
    ],
  },
  {
    program: "rtk",
    runs: {},
    subcommands: {
      "gain discover": "shell.read",
      "read smart json log": { operands: "read" },
      // Some of these join their words into a line of shell, and some do not.
      "proxy err test summary": {
        runs: { shell: true },
        handler: ({ operands, scene, stdin }) => (operands.length > 1 ? runProgram(operands, scene, stdin) : []),
      },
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
      "check status pending doctor help log diff": "shell.read",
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
