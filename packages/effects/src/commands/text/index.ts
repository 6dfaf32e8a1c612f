import type { CommandSpec } from "../../spec/types.ts";

export const textCommands: CommandSpec[] = [
  {
    program: `echo printf true false : pwd sleep wait break continue return basename dirname seq yes expr tr test [ type which
      whereis whoami id groups uname arch nproc tty cal uuidgen getconf locale tput clear umask ulimit shopt jobs disown dirs
      unalias compgen times numfmt factor bc apropos whatis logname fg bg help`,
    examples: [
      ["echo 'rm -rf /'", "safe", "shell.read"],
      ['echo "$API_TOKEN"', "dangerous", "secret.read"],
      ['[ -n "$API_TOKEN" ]', "safe"],
    ],
  },
  {
    program: `cat tac zcat bzcat xzcat zstdcat gzcat less more zless bat batcat glow rev strings od hexdump fold fmt expand unexpand
      pr col comm cmp diff diff3 colordiff zdiff delta difft tsort look readelf objdump nm otool ldd size c++filt
      csvlook csvstat csvcut csvjson pdfinfo identify ffprobe mediainfo`,
    operands: "read",
    examples: [
      ["cat README.md", "safe", "filesystem.read"],
      ["cat .env.example", "safe"],
      ["cat .e*", "dangerous", "secret.read"],
    ],
  },
  {
    program: "head tail",
    flags: { "-n -c --lines --bytes --pid": "text" },
    operands: "read",
    examples: [["tail -n 5 a.log", "safe"]],
  },
  { program: "grep", operands: ["text", "read"], examples: [["grep a b", "safe"]] },
];
