// Asking make for a recipe would run the Makefile's own code, so the plain part of its syntax is read here.

interface Rule {
  prerequisites: string[];
  lines: string[];
}

const MOST_EXPANSIONS = 8;
const LONGEST_LINE = 16 * 1024;

/** Variables take their values. Whatever else make would fill in becomes a shell variable with no known value. */
function expand(text: string, variables: ReadonlyMap<string, string>): string {
  let line = text;
  for (let round = 0; round < MOST_EXPANSIONS && line.length < LONGEST_LINE; round++) {
    line = line.replace(/\$\$|\$[({]([^$(){}]*)[)}]|\$[@<^*?]/g, (whole, name) =>
      whole === "$$" ? whole : (variables.get(name)?.slice(0, LONGEST_LINE / 16) ?? "$${MAKE_VALUE}"),
    );
  }
  return line.replaceAll("$$", "$");
}

/** The shell that a target and its prerequisites run, or undefined if the file has no plain rule for it. */
export function recipeOf(makefile: string, target: string): string | undefined {
  const variables = new Map([
    ["MAKE", "make"],
    ["RM", "rm -f"],
  ]);
  const rules = new Map<string, Rule>();
  let current: Rule[] = [];
  for (const line of makefile.replace(/^\uFEFF|\\\r?\n\t?/g, "").split(/\r?\n/)) {
    const [, name, value] = /^(?:export +)?([\w.-]+) *(?:\?|::?)?= *([^#]*)/.exec(line) ?? [];
    const [, targets, prerequisites = "", inline] = /^([^\s#:=][^#:=]*)::?(?!=)([^#;]*)(?:;(.*))?/.exec(line) ?? [];
    if (name !== undefined) variables.set(name, value?.trim() ?? "");
    else if (targets !== undefined) {
      current = expand(targets, variables)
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
    const needs = expand(rules.get(name)?.prerequisites.join(" ") ?? "", variables);
    for (const next of needs.split(/\s+/)) reached.add(next);
  }
  const lines = [...reached].flatMap((name) => rules.get(name)?.lines ?? []).filter((line) => /^[^#]/.test(line));
  // Each line has a shell of its own.
  return lines.length > 0 ? lines.map((line) => `( ${expand(line, variables)}\n)`).join("\n") : undefined;
}
