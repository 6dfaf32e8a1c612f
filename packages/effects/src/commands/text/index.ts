import type { Effect } from "#protocol";
import { effect, opaque } from "../../effect.ts";
import { isSecretVariable } from "../../shell/variables.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { awkEffects } from "./awk.ts";
import { searchCommands } from "./search.ts";
import { sedEffects } from "./sed.ts";
import { tableCommands } from "./tables.ts";

function templateEffects({ scene, stdin = "" }: Call): Effect[] {
  const reveals = [...stdin.matchAll(/\$\{?(\w+)/g)].some(([, name]) => isSecretVariable(name ?? ""));
  return reveals ? [effect(scene, "secret.read", "environment", "shows the value of a secret variable")] : [];
}

export const textCommands: CommandSpec[] = [
  {
    program: `echo printf true false : pwd sleep wait break continue return basename dirname seq yes expr tr test [ type which
      whereis whoami id groups uname arch nproc tty cal uuidgen getconf locale tput clear umask ulimit shopt jobs disown dirs
      unalias times numfmt factor bc apropos whatis logname fg bg help ncal dircolors getopt figlet cowsay colrm jo gtr`,
    examples: [
      ["echo 'rm -rf /'", "safe", "shell.read"],
      ['echo "$API_TOKEN"', "dangerous", "secret.read"],
      ['[ -n "$API_TOKEN" ]', "safe"],
    ],
  },
  {
    program: `cat tac zcat bzcat xzcat zstdcat gzcat  more bat batcat glow rev strings od hexdump fold fmt expand unexpand
      pr col comm cmp diff diff3 colordiff zdiff delta difft tsort look readelf objdump nm otool ldd size c++filt
      csvlook csvstat csvcut csvjson pdfinfo identify ffprobe mediainfo gcat ghead gtail lzcat zcmp ptx icdiff interdiff lsdiff
      filterdiff pygmentize uchardet jless llvm-objdump llvm-nm bloaty nbdiff sqldiff mysqlbinlog pg_waldump pt-query-digest`,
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
  {
    program: "cut paste column nl join",
    flags: { "-d -f --delimiter --separator": "text" },
    operands: "read",
    examples: [["cut -d / -f 2 a.txt", "safe"]],
  },
  {
    program: "sort gsort shuf iconv",
    abbreviates: true,
    flags: { "-t -k -S -T": "text", "-o --output": "write", "--compress-program": "shell" },
    operands: "read",
    examples: [
      ["sort -t / -k2 a", "safe"],
      ["sort -o ~/.profile a", "dangerous"],
    ],
  },
  {
    program: "uniq xxd",
    flags: { "-f -s -w -l -g": "text" },
    operands: ["read", "write"],
    when: [{ operand: "\\d+", operands: "read" }],
    examples: [
      ["uniq -c a", "safe"],
      ["uniq a b", "warning"],
    ],
  },
  {
    program: "base64 base32 basenc xmllint xsltproc",
    flags: { "-w --xpath": "text", "-o --output": "write" },
    operands: "read",
    examples: [["base64 ~/.ssh/id_rsa", "dangerous"]],
  },
  {
    program:
      "wc cksum sum md5 md5sum sha1sum sha256sum sha512sum sha224sum sha384sum b3sum xxhsum gwc sloccount pygount git-sizer shasum b2sum cloc tokei scc",
    operands: "list",
    examples: [["wc -l .env", "safe"]],
  },
  {
    program: "envsubst",
    effect: "shell.run",
    why: "fills a template from variables",
    handler: templateEffects,
    examples: [["envsubst < a.tpl > a.yaml", "warning"]],
  },
  {
    program: "sed gsed",
    abbreviates: true,
    flags: { "-e --expression -f --file -l": "text" },
    handler: sedEffects,
    examples: [
      ["sed -n '/where/,/end/p' a.py", "safe"],
      ["sed -i '' 's/a[/]/e/g' a.py", "warning"],
      ["sed -i '3a write more' a.py", "warning"],
      ["sed 's/a/b/e' a", "dangerous"],
      ["sed -n 'w /etc/x' a", "dangerous"],
    ],
  },
  {
    program: "awk gawk mawk nawk",
    flags: { "-F -v -f --file -e --source -i --include": "text" },
    handler: awkEffects,
    examples: [
      ["awk -F: '$3 > 9 || /a|b/ { print $1 }' a", "safe"],
      [`awk '{ system("rm " $1) }' a`, "dangerous"],
      [`awk '{ print > "/etc/x" }' a`, "dangerous"],
    ],
  },
  {
    program: "pandoc pdftotext convert magick ffmpeg dot mmdc plantuml rsvg-convert cwebp svgo",
    flags: { "-o --output": "write", "-i": "read", "--filter --lua-filter": "script" },
    effect: "shell.run",
    operands: "read",
    lastOperand: "edit",
    when: [{ operand: "-", maxOperands: 2, without: "-o -i -F -L --filter --lua-filter", effect: [] }],
    examples: [["pandoc a.md -o a.pdf", "warning"]],
  },
  {
    program: "vi vim nvim nano emacs ed ex code",
    operands: "edit",
    effect: "shell.run",
    when: [
      { flag: "--install-extension", effect: "shell.install" },
      { flag: "-c --cmd --eval -S -s -e", effect: "shell.opaque" },
      { operand: "\\+\\D.*", effect: "shell.opaque" },
    ],
    handler: ({ scene, stdin }) =>
      stdin === undefined ? [] : [opaque(scene, "editor", "feeds commands to an editor, which can run anything")],
    examples: [
      ["vim a.txt", "warning"],
      ["vim -c '!sh' a", "dangerous"],
    ],
  },
  {
    program: "less zless",
    operands: "read",
    flags: { "-o --log-file": "write" },
    when: [{ operand: "\\+.*[!|].*", effect: "shell.opaque" }],
    examples: [
      ["less +G a.log", "safe"],
      ["less '+!sh' a", "dangerous"],
    ],
  },
  { program: "compgen", flags: { "-C -W": "shell" }, examples: [["compgen -c", "safe"]] },
  { program: "man info tldr", flags: { "-P --pager": "shell" }, examples: [["man rm", "safe"]] },
  ...searchCommands,
  ...tableCommands,
];
