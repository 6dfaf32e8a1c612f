import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { emptyingEffects, fileEffects } from "../../files/file-effects.ts";
import { modeEffects } from "../../files/modes.ts";
import { resolvePath } from "../../files/paths.ts";
import { remember } from "../../shell/redirects.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { UNKNOWN } from "../../text.ts";
import { copyEffects, linkEffects, renameEffects } from "./copy.ts";
import { find } from "./find.ts";

function chmodEffects(call: Call): Effect[] {
  const dashed = call.args.find((word) => /^-[rwxXst]+$/.test(word));
  const given = call.has("--reference") ? UNKNOWN : dashed;
  const [mode = UNKNOWN, ...paths] = given === undefined ? call.operands : [given, ...call.operands];
  return paths.flatMap((path) => modeEffects(call.scene, mode, path, call.has("-R --recursive")));
}

function ownerEffects(call: Call): Effect[] {
  const paths = call.operands.slice(call.has("--reference") || call.program === "setfacl" ? 0 : 1);
  const op = call.has("-R --recursive") ? "permissions-tree" : "permissions";
  return paths.flatMap((path) => fileEffects(call.scene, op, path)).map((made) => ({ ...made, risk: "dangerous" }));
}

function ddEffects({ operands, scene }: Call): Effect[] {
  return operands.flatMap((word) => {
    if (word.startsWith("if=")) return fileEffects(scene, "read", word.slice(3));
    if (!word.startsWith("of=") && !word.startsWith(UNKNOWN)) return [];
    const path = word.replace(/^of=/, "");
    const disk = /^\/dev\/(?!null|std)/.test(path)
      ? [effect(scene, "shell.system", path, `overwrites the device ${path}`)]
      : [];
    const blank =
      operands.some((other) => /^if=\/dev\/(?:null|zero|u?random)$/.test(other)) && !/\.(?:bin|img|dat)$/.test(path);
    return [...disk, ...(blank ? emptyingEffects(scene, path) : []), ...fileEffects(scene, "write", path)];
  });
}

function makeFolders({ operands, scene }: Call): Effect[] {
  for (const path of operands) scene.reading.folders.add(resolvePath(scene, path));
  return [];
}

function teeEffects(call: Call): Effect[] {
  const appends = call.has("-a --append");
  for (const path of call.operands) remember(call.scene, path, call.stdin ?? UNKNOWN, appends);
  return call.operands.flatMap((path) => fileEffects(call.scene, appends ? "edit" : "write", path));
}

export const fileCommands: CommandSpec[] = [
  find,
  {
    program: "rm grm",
    abbreviates: true,
    operands: "delete",
    when: [
      { flag: "-r -R --recursive", operands: "delete-tree" },
      { operand: "-?\0.*", operands: "delete-tree" },
    ],
    examples: [
      ["rm notes.txt old.py", "warning", "filesystem.delete"],
      ["rm -rf dist node_modules/.cache /tmp/scratch", "warning"],
      ["rm src --rec", "dangerous"],
      ["rm data/app.sqlite", "dangerous"],
      ["rm -f src/*", "dangerous"],
      ["rm -rf /tmp/*", "dangerous"],
      ['rm "$FILE"', "dangerous"],
      ["rm -rf .claude", "dangerous", "guard.tamper"],
    ],
  },
  {
    program: "rmdir unlink",
    operands: "delete",
    examples: [
      ["rmdir empty", "warning"],
      ["unlink ~/a", "dangerous"],
    ],
  },
  {
    program: "rimraf del-cli trash trash-put",
    operands: "delete-tree",
    examples: [
      ["rimraf dist", "warning"],
      ["rimraf src", "dangerous"],
    ],
  },
  {
    program: "shred srm wipe",
    effect: "filesystem.delete",
    why: "overwrites files so that nothing can recover them",
    flags: { "-n -s --iterations --size": "text" },
    operands: "delete",
    examples: [["shred -u notes.txt", "dangerous"]],
  },
  {
    program: "cp gcp install ditto",
    abbreviates: true,
    flags: { "-t --target-directory -S --suffix -m --mode -o --owner -g --group": "text" },
    handler: copyEffects,
    examples: [
      ["cp -r src /tmp/copy", "warning", "filesystem.write"],
      ["cp .env /tmp/x", "dangerous", "secret.read"],
      ["cp settings.json .claude/", "dangerous", "guard.tamper"],
      ["install -m 755 tool /usr/local/bin", "dangerous"],
    ],
  },
  {
    program: "mv gmv",
    abbreviates: true,
    flags: { "-t --target-directory -S --suffix": "text" },
    handler: renameEffects,
    examples: [
      ["mv src/a src/b", "warning"],
      ["mv src ~/old", "dangerous"],
      ["mv .git /tmp/g", "dangerous"],
      ["mv src /dev/null", "dangerous"],
    ],
  },
  {
    program: "ln link",
    flags: { "-t --target-directory -S --suffix": "text" },
    handler: linkEffects,
    examples: [
      ["ln -s ../shared/a.json a.json", "warning"],
      ["ln -s /etc e && echo x > e/hosts", "dangerous"],
    ],
  },
  {
    program: "mkdir mkdirp",
    flags: { "-m --mode": "text" },
    operands: "create",
    handler: makeFolders,
    examples: [["mkdir -p a/b", "warning"]],
  },
  {
    program: "touch mkfifo",
    flags: { "-d --date -t": "text", "-r --reference": "list" },
    operands: "create",
    examples: [
      ["touch a.txt", "warning"],
      ["touch /etc/nologin", "dangerous"],
    ],
  },
  {
    program: "mktemp",
    flags: { "-p": "text" },
    handler: ({ scene, value }) => fileEffects(scene, "create", `${value("-p --tmpdir") ?? "/tmp"}/tmp.*`),
    examples: [['d=$(mktemp -d); rm -rf "$d"', "warning"]],
  },
  {
    program: "tee sponge",
    handler: teeEffects,
    examples: [
      ["ls | tee /tmp/out", "warning"],
      ["echo x | tee -a /etc/hosts", "dangerous"],
    ],
  },
  {
    program: "truncate fallocate",
    flags: { "-s --size -l --length -o": "text", "-r --reference": "list" },
    operands: "write",
    handler: ({ program, scene, operands }) =>
      program === "truncate" ? operands.flatMap((path) => emptyingEffects(scene, path)) : [],
    examples: [
      ["truncate -s 0 debug.log", "warning"],
      ["truncate -s 0 app.db", "dangerous"],
    ],
  },
  {
    program: "dd",
    handler: ddEffects,
    examples: [
      ["dd if=/dev/zero of=/tmp/blob count=1", "warning"],
      ["dd if=a.iso of=/dev/sdb", "dangerous", "shell.system"],
    ],
  },
  {
    program: "chmod",
    abbreviates: true,
    handler: chmodEffects,
    examples: [
      ["chmod +x run.sh", "warning", "filesystem.permissions"],
      ["chmod -R 777 .", "dangerous"],
      ["chmod u+s tool", "dangerous"],
    ],
  },
  {
    program: "chown chgrp chattr setfacl chflags chcon setcap",
    handler: ownerEffects,
    examples: [["chown -R root: .", "dangerous"]],
  },
  {
    program:
      "ls dir vdir exa eza lsd tree du dust ncdu stat file realpath readlink namei getfacl lsattr mdls pathchk gls gdu gstat greadlink grealpath",
    flags: { "-I --ignore --exclude -L --level --max-depth --format --printf --time-style --sort -P": "text" },
    operands: "list",
    defaultOperand: ".",
    handler: (call) =>
      call.program === "tree" && call.has("-o")
        ? call.operands.flatMap((path) => fileEffects(call.scene, "write", path))
        : [],
    examples: [
      ["ls -la ~/.ssh .env", "safe", "filesystem.read"],
      ["du -sh node_modules", "safe"],
    ],
  },
  {
    program: "dos2unix unix2dos strip optipng jpegoptim oxipng pngquant mogrify",
    operands: "edit",
    examples: [["dos2unix a.txt", "warning"]],
  },
  {
    program: "rename",
    operands: ["text", "edit"],
    when: [
      { flag: "-n --dry-run", operands: ["text", "list"] },
      { operand: ".*(?:`|system|unlink|exec|\\.\\./).*", effect: "shell.opaque" },
    ],
    examples: [["rename 's/a/b/' *.txt", "warning"]],
  },
  {
    program: "split csplit",
    flags: { "-l -b -n -a -C": "text", "--filter": "shell", "-f --prefix": "create" },
    operands: ["read", "create"],
    effect: "filesystem.write",
    examples: [["split -l 100 big.txt part-", "warning"]],
  },
  {
    program: "patch",
    flags: { "-p -F -z -D": "text", "-i --input": "read", "-d --directory": "cwd", "-o --output -r": "write" },
    operands: ["edit", "read"],
    defaultOperand: ".",
    when: [{ flag: "--dry-run --check", operands: "read" }],
    examples: [
      ["patch -p1 < fix.diff", "warning"],
      ["patch --dry-run -p1 -i fix.diff", "safe"],
      ["patch -d /etc -p0 < a.diff", "dangerous"],
    ],
  },
];
