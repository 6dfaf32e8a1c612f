// What well-known commands print, so that `$(mktemp -d)` or `find ... | xargs rm` has a target.

import { posix } from "node:path";
import { foundPaths } from "../commands/files/find.ts";
import { isGlob, resolvePath } from "../files/paths.ts";
import { FETCHED } from "../files/scripts.ts";
import { type Scene, spend } from "../scene.ts";
import { isFlag } from "../spec/arguments.ts";
import { holdsSecret, isKnown, isOneOf, SECRET, SETTINGS, SOME_WORD, UNKNOWN, UNREAD } from "../text.ts";
import { contentOf } from "./redirects.ts";
import { currentFolder } from "./variables.ts";

const ANY_FILE = "./**/*\n";
const PRINTS_A_WORD = "whoami id nproc uname hostname uuidgen arch seq expr wc getconf";
const FETCHES = "curl wget base64 base32 xxd openssl nc ncat gunzip zcat rev gpg http https";

const DESCRIBES =
  "docker docker-compose podman podman-compose nerdctl crictl helm terraform tofu terragrunt aws gcloud systemctl ansible-inventory nginx";
const PRINTS_SETTINGS =
  /^(?:(?:docker|podman|nerdctl|crictl)(?:-compose)? .*\b(?:inspect|config)\b|helm .*\bget\b|(?:terraform|tofu|terragrunt) .*\b(?:show|output)\b|aws .*(?:get-function|describe-task-definition|describe-stacks)|gcloud .*\b(?:run|functions) .*describe|systemctl .*\b(?:show|cat)\b|ansible-inventory|nginx -T)/;

function printsSettings(name: string, args: readonly string[]): boolean {
  if (args[0] === "config") return true;
  if (!isOneOf(name, DESCRIBES)) return false;
  // Subcommands are short words. Each is taken once, which keeps the pattern quick.
  const words = new Set(args.filter((word) => /^[\w-]{1,40}$/.test(word)));
  return PRINTS_SETTINGS.test([name, ...words].join(" "));
}

function unescaped(text: string): string {
  const plain = text.replaceAll("\\n", "\n").replaceAll("\\t", "\t");
  return plain.includes("\\") ? UNKNOWN : plain;
}

function echoed(args: readonly string[]): string {
  const start = args.findIndex((word) => !/^-[neE]+$/.test(word));
  const flags = args.slice(0, start < 0 ? undefined : start).join("");
  const text = start < 0 ? "" : args.slice(start).join(" ");
  // Some shells' echo expands escapes without being asked, and a number can spell any character.
  return (flags.includes("e") || /\\[0xu]/.test(text) ? unescaped(text) : text) + (flags.includes("n") ? "" : "\n");
}

export function printed([format = "", ...values]: readonly string[]): string {
  const pieces = unescaped(format).split(/%[sd]/);
  if (pieces.some((piece) => piece.includes("%"))) return UNKNOWN;
  if (format.length * values.length > 1e5) return UNREAD;
  let text = "";
  let at = 0;
  do text += pieces.reduce((line, piece) => line + (values[at++] ?? "") + piece);
  while (at > 0 && at < values.length);
  return text;
}

function temporaryPath(args: readonly string[], scene: Scene): string {
  const at = args.indexOf("-p");
  const folder = at >= 0 ? args[at + 1] : args.find((word) => word.startsWith("--tmpdir="))?.slice(9);
  const template = args.find((word) => !isFlag(word) && word.includes("XXX"));
  const name = template?.replace(/X{3,}/, SOME_WORD) ?? `tmp.${SOME_WORD}`;
  const inTemp = template === undefined || args.some((word) => /^(?:-[dqu]*t[dqu]*|--tmpdir)$/.test(word));
  const path =
    folder !== undefined ? `${folder}/${name}` : inTemp ? `${scene.variables.get("TMPDIR") ?? "/tmp"}/${name}` : name;
  scene.reading.folders.add(resolvePath(scene, path));
  return path;
}

function gitOutput(args: readonly string[], scene: Scene): string {
  const line = args.join(" ");
  if (args[0] === "config") return SETTINGS;
  if (line === "rev-parse --show-toplevel") return scene.workspace;
  if (/^(?:branch --show-current|(?:rev-parse --abbrev-ref|symbolic-ref --short) HEAD)$/.test(line)) return "HEAD";
  if (/^(?:rev-parse (?:--short |--verify )?[^-]|merge-base |rev-list )/.test(line)) return SOME_WORD;
  if (!/^(?:ls-files|diff .*--name-only|grep .*-\w*l)/.test(line)) return UNKNOWN;
  const patterns = args.filter((word) => /^\*\.\w+$/.test(word));
  return patterns.length > 0 ? patterns.map((pattern) => `./**/${pattern}\n`).join("") : ANY_FILE;
}

/** The files that `grep -l`, `rg -l` or `fd` may name: anything below the paths that they were given. */
function matchingFiles(operands: readonly string[]): string {
  const outside = operands.filter((word) => /^[/~\0]|\.\.|^\.\w/.test(word));
  return ANY_FILE + outside.map((path) => `${path}/**/*\n`).join("");
}

function isFileList(text: string | undefined): text is string {
  if (!text?.endsWith("\n")) return false;
  const lines = text.slice(0, -1).split("\n");
  return lines.every((line) => line.includes("*") && !/\s/.test(line));
}

function modelled(name: string, args: readonly string[], stdin: string | undefined, scene: Scene): string {
  const operands = args.filter((word) => !isFlag(word));
  const first = operands[0] ?? UNKNOWN;
  switch (name) {
    case "echo":
      return echoed(args);
    case "printf":
      return printed(args[0] === "--" ? args.slice(1) : args);
    case "cat":
      if (args.length === 0 || first === "-") return args.length > 1 ? UNKNOWN : (stdin ?? UNKNOWN);
      return args.length === 1 ? contentOf(scene, first) : UNKNOWN;
    case "tee":
      return stdin ?? UNKNOWN;
    case "pwd":
      return currentFolder(scene);
    case "mktemp":
      return temporaryPath(args, scene);
    case "date":
      return args.every((word) => !/^\+-|[/ ]|%[Dcxnt]/.test(word) || !word.startsWith("+")) && first.startsWith("+")
        ? SOME_WORD
        : `${SOME_WORD} ${SOME_WORD}`;
    case "dirname":
      return args.length === 1 && !first.includes(UNKNOWN) ? posix.dirname(first) : UNKNOWN;
    case "basename":
      return first.includes(UNKNOWN) || operands.length < args.length ? UNKNOWN : posix.basename(first, operands[1]);
    case "realpath":
    case "readlink":
      return operands.length === 1 &&
        !args.some((word) => word.startsWith("--rel")) &&
        (name === "realpath" || args[0] === "-f")
        ? resolvePath(scene, first)
        : UNKNOWN;
    case "which":
      return args.length === 1 && isKnown(first) && !first.includes("/") ? `/usr/bin/${first}` : UNKNOWN;
    case "kubectl":
      if (/^get [a-z]+ (?:-n \S+ )?-o name$/.test(args.join(" "))) return `${args[1]}/${SOME_WORD}\n`;
      return operands.some((word) => /^(?:cm|configmaps?)(?:\/|$)/.test(word)) ? SETTINGS : UNKNOWN;
    case "jq":
    case "yq":
      return stdin === SETTINGS || stdin === FETCHED ? stdin : UNKNOWN;
    case "git":
      return gitOutput(args, scene);
    case "find":
      return args.some((word) => /^-(?:printf|exec|ok|ls)/.test(word)) ? UNKNOWN : `${foundPaths(args).join("\n")}\n`;
    case "ls":
      if (args.some((word) => /^-\w*[laAR]/.test(word))) return UNKNOWN;
      return operands.length > 0 && operands.every(isGlob) ? `${operands.join("\n")}\n` : "./*\n";
    case "fd":
      return matchingFiles(operands.slice(1));
    case "grep":
    case "rg":
      if (args.some((word) => /^(?:-[a-zA-Z]*l[a-zA-Z0]*|--files(?:-with-matches)?)$/.test(word)))
        return matchingFiles(operands);
      return isFileList(stdin) &&
        operands.length === 1 &&
        args.every((word) => !isFlag(word) || /^-[vEiFz]+$/.test(word))
        ? stdin
        : UNKNOWN;
    case "sort":
    case "uniq":
    case "head":
    case "tail":
      return isFileList(stdin) &&
        operands.every((word) => /^\+?\d+$/.test(word)) &&
        !args.some((word) => word.startsWith("-c"))
        ? stdin
        : UNKNOWN;
    default:
      if (
        isOneOf(name, PRINTS_A_WORD) &&
        (name !== "wc" || operands.length === 0) &&
        (name !== "expr" || args.every((word) => /^[\d+*/%-]+$/.test(word))) &&
        !args.includes("-f")
      )
        return SOME_WORD;
      if (printsSettings(name, args)) return SETTINGS;
      return isOneOf(name, FETCHES) || stdin === FETCHED ? FETCHED : UNKNOWN;
  }
}

export function outputOf(argv: readonly string[], stdin: string | undefined, scene: Scene): string {
  const name = argv[0] ?? "";
  const args = argv.slice(1);
  spend(scene, (stdin?.length ?? 0) >> 8);
  const output = modelled(name, args, stdin, scene);
  return output === UNKNOWN && args.some(holdsSecret) && isOneOf(name, "echo printf") ? SECRET : output;
}
