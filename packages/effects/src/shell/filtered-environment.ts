import type { CommandNode } from "unbash";

const HARMLESS_NAME =
  /^\^?(?:\w*PATH|PYTHON\w*|NODE_(?:ENV|OPTIONS)|LANG|LC_\w*|JAVA(?:_HOME)?|GOROOT|VIRTUAL_ENV|CONDA\w*|SHELL|TERM|HOME|DISPLAY|XDG\w*|TZ)=?$/i;

function literalWords(node: CommandNode | undefined): string[] | undefined {
  if (node?.type !== "Command" || !node.name || node.prefix.length > 0 || node.redirects.length > 0) return undefined;
  const words = [node.name, ...node.args].map((word) =>
    word.type === "Word" && !/[$`{]/.test(word.text) ? word.value : "$",
  );
  return words.includes("$") ? undefined : words;
}

/** `env | cut -d= -f1` and `env | grep PATH` list the environment, but let no secret through. */
export function filtersEnvironment([first, second]: readonly CommandNode[]): boolean {
  const source =
    first?.type === "Command" && /^(?:print)?env$/.test(first.name?.text ?? "") ? literalWords(first) : undefined;
  const filter = source?.length === 1 ? literalWords(second) : undefined;
  if (!filter) return false;
  const [program, ...args] = filter;
  if (program === "wc" || (program === "cut" && args.join("") === "-d=-f1")) return true;
  const patterns = args.filter((word) => !/^-[iEw]+$/.test(word)).flatMap((word) => word.split(/\\?\|/));
  return (
    program === "grep" &&
    (args.some((word) => /^-[iE]*[cq][iE]*$/.test(word)) || patterns.every((name) => HARMLESS_NAME.test(name)))
  );
}
