import type { Effect } from "#protocol";
import { fileEffects } from "../../files/file-effects.ts";
import { inFolder, resolvePath } from "../../files/paths.ts";
import { FETCHED } from "../../files/scripts.ts";
import { runProgram } from "../../scene.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { UNKNOWN } from "../../text.ts";

/** What comes out of a downloaded archive is itself downloaded. */
function extractEffects({ scene, stdin }: Call, archive: string, folder: string): Effect[] {
  const { written } = scene.reading;
  if (stdin === FETCHED || written.get(resolvePath(scene, archive)) === FETCHED)
    written.set(resolvePath(scene, folder), FETCHED);
  return fileEffects(scene, "edit", folder);
}

function tarEffects(call: Call): Effect[] {
  const { scene, args, operands } = call;
  const [first = "-", ...rest] = args;
  if (/^[a-zA-Z]+$/.test(first)) {
    // In the old style, each letter that takes a value takes the next word.
    const flags = [...first].flatMap((letter) =>
      "fCTXI".includes(letter) ? [`-${letter}`, rest.shift() ?? ""] : [`-${letter}`],
    );
    return runProgram([call.program, ...flags, ...rest], scene, call.stdin);
  }
  const archive = call.value("-f --file") ?? "-";
  const folder = call.value("-C --directory") ?? ".";
  const creates = call.has("-c -r -u --create --append --update --delete");
  const effects = archive === "-" ? [] : fileEffects(scene, creates ? "write" : "read", archive);
  if (creates) {
    const ops = call.has("--remove-files") ? (["read", "delete-tree"] as const) : (["read"] as const);
    return [
      ...effects,
      ...operands.flatMap((path) => ops.flatMap((op) => fileEffects(inFolder(scene, folder), op, path))),
    ];
  }
  if (!call.has("-x --extract --get") || call.has("-O --to-stdout")) return effects;
  return [...effects, ...extractEffects(call, archive, call.has("-P --absolute-names") ? UNKNOWN : folder)];
}

export const archiveCommands: CommandSpec[] = [
  {
    program: "tar gtar bsdtar",
    abbreviates: true,
    flags: {
      "-f --file -C --directory --exclude -T -X --strip-components --transform": "text",
      "-I --use-compress-program --to-command --rsh-command --info-script": "shell",
    },
    when: [{ flag: "--checkpoint-action", effect: "shell.opaque" }],
    handler: tarEffects,
    examples: [
      ["tar tzf a.tgz", "safe"],
      ["tar xzf a.tgz -C /tmp/x", "warning"],
      ["tar -xf a.tar -C /", "dangerous"],
      ["tar czf /tmp/k.tgz ~/.ssh", "dangerous"],
    ],
  },
  {
    program: "unzip zipinfo",
    flags: { "-d -P -x": "text" },
    operands: ["read", "text"],
    when: [{ flag: "-p -c", operands: "read" }],
    handler: (call) =>
      call.program === "zipinfo" || call.has("-l -t -p -v -Z -c")
        ? []
        : extractEffects(call, call.operands[0] ?? "", call.value("-d") ?? "."),
    examples: [
      ["unzip -l a.zip", "safe"],
      ["unzip a.zip -d /opt", "dangerous"],
    ],
  },
  {
    program: "zip",
    flags: { "-x -i -P": "text", "-TT --unzip-command": "shell" },
    operands: ["write", "read"],
    when: [{ flag: "-m --move", operands: ["write", "delete-tree"] }],
    examples: [
      ["zip -r /tmp/a.zip src -x .env", "warning"],
      ["zip -rm a.zip src", "dangerous"],
    ],
  },
  {
    program: "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd lz4 brotli pigz",
    flags: { "-o": "write" },
    operands: "edit",
    when: [{ flag: "-c -l -t --stdout --list --test", operands: "read" }],
    examples: [
      ["gzip -dc a.gz", "safe"],
      ["gzip big.log", "warning"],
    ],
  },
  {
    program: "7z 7za 7zz unrar",
    subcommands: {
      "l t": { operands: "read" },
      "a u": { operands: ["write", "read"] },
      "x e": {
        operands: "read",
        handler: (call) => extractEffects(call, call.operands[0] ?? "", call.value("-o") ?? "."),
      },
    },
    flags: { "-o": "text" },
    examples: [
      ["7z l a.7z", "safe"],
      ["7z x a.7z -o/etc", "dangerous"],
    ],
  },
  {
    program: "jar ar",
    operands: ["text", "edit", "read"],
    when: [
      { flag: "-t --list", operands: "read" },
      { operand: "v?t[vf]*", operands: "read" },
    ],
    examples: [
      ["jar tf a.jar", "safe"],
      ["ar rcs a.a a.o", "warning"],
    ],
  },
];
