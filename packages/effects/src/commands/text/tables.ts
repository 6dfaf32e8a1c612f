import type { CommandSpec } from "../../spec/types.ts";

export const tableCommands: CommandSpec[] = [
  {
    program: "mlr",
    operands: ["text", "read"],
    flags: { "-n -f -g -a --fs --ifs --ofs": "text", "--from": "read" },
    when: [
      { operand: ".*\\b(?:system|exec|tee|split|emit *[>|]|print *[>|]|ENV)\\b.*", effect: "shell.opaque" },
      { flag: "-I", operands: ["text", "edit"] },
    ],
    examples: [
      ["mlr --icsv --opprint head -n 4 a.csv", "safe"],
      [`mlr put '$a=system("x")' a.csv`, "dangerous"],
    ],
  },
  {
    program: `xsv qsv csvgrep csvsort csvjoin csvformat in2csv datamash gron htmlq pup dyff diffstat wdiff sdiff hexyl pv ts lz4cat 
      addr2line dwarfdump wasm-objdump h5ls ncdump parquet-tools pdffonts`,
    flags: { "-o --output": "write" },
    operands: "read",
    examples: [["xsv stats a.csv", "safe"]],
  },
  {
    program: "dasel",
    flags: { "-f --file": "read" },
    operands: "text",
    subcommands: { "put delete": { flags: { "-f --file": "edit" }, effect: "filesystem.write" } },
    examples: [["dasel -f a.toml .a", "safe"]],
  },
  {
    program: "exiftool xattr plutil",
    longFlags: true,
    operands: "read",
    when: [{ flag: "-w -d -c -all -convert -replace -insert -remove -overwrite_original", operands: "edit" }],
    examples: [
      ["exiftool a.jpg", "safe"],
      ["xattr -c /Applications/A.app", "dangerous"],
    ],
  },
];
