// Asking make for a recipe would run the Makefile's own code, so the plain part of its syntax is read here.

interface Rule {
  prerequisites: string[];
  lines: string[];
}

const MOST_ROUNDS = 16;
const MOST_EXPANDED = 16 * 1024 * 1024;
const UNKNOWN_VALUE = "$${MAKE_VALUE}";

/** Gives variables their values. Whatever else make would fill in becomes a shell variable with no known value. */
function expander(variables: ReadonlyMap<string, string>): (text: string) => string {
  let left = MOST_EXPANDED;
  const fill = (text: string, within: readonly string[]): string => {
    let line = text;
    // References may nest, and each round fills in the innermost.
    for (let round = 0, before = ""; line !== before; round++) {
      left -= line.length + 64;
      if (left < 0 || round > MOST_ROUNDS || within.length > 256) throw new Error("its Makefile expands too far");
      before = line;
      line = line.replace(/\$\$|\$[({]([^$(){}]*)[)}]|\$[@<^*?]/g, (whole, name) => {
        const value = within.includes(name) ? undefined : variables.get(name);
        return whole === "$$" ? whole : value === undefined ? UNKNOWN_VALUE : fill(value, [...within, name]);
      });
    }
    return line;
  };
  return (text) => (text.includes("$") ? fill(text, []).replaceAll("$$", "$") : text);
}

/** The shell that a target and its prerequisites run, or undefined if the file has no plain rule for it. */
export function recipeOf(makefile: string, target: string): string | undefined {
  const variables = new Map([
    ["MAKE", "make"],
    ["RM", "rm -f"],
  ]);
  const expand = expander(variables);
  const rules = new Map<string, Rule>();
  let current: Rule[] = [];
  for (const line of makefile.replace(/^\uFEFF|\\\r?\n\t?/g, "").split(/\r?\n/)) {
    const [, name, value] = /^(?:export +)?([\w.-]+) *(?:\?|::?)?= *([^#]*)/.exec(line) ?? [];
    const [, targets, prerequisites = "", inline] = /^([^\s#:=][^#:=]*)::?(?!=)([^#;]*)(?:;(.*))?/.exec(line) ?? [];
    if (name !== undefined) variables.set(name, value?.trim() ?? "");
    else if (targets !== undefined) {
      current = expand(targets)
        .trim()
        .split(/\s+/)
        .map((each) => rules.get(each) ?? (rules.set(each, { prerequisites: [], lines: [] }).get(each) as Rule));
      for (const rule of current) rule.prerequisites.push(prerequisites);
    }
    const command = line.startsWith("\t") ? line : inline;
    if (command !== undefined) for (const rule of current) rule.lines.push(command.replace(/^[\s@+-]+/, ""));
  }
  const reached = new Set([target]);
  for (const name of reached) {
    const needs = expand(rules.get(name)?.prerequisites.join(" ") ?? "");
    for (const next of needs.split(/\s+/)) reached.add(next);
  }
  const lines = [...reached].flatMap((name) => rules.get(name)?.lines ?? []).filter((line) => /^[^#]/.test(line));
  // Each line has a shell of its own.
  return lines.length > 0 ? lines.map((line) => `( ${expand(line)}\n)`).join("\n") : undefined;
}
