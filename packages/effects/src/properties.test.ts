import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { effectSchema, highestRisk, MAX_PROPOSAL_BYTES } from "#protocol";
import { builtInSpecs } from "./commands/index.ts";
import { runShell } from "./scene.ts";
import { effectsOf, sceneFor } from "./testing.ts";
import { quoted } from "./text.ts";

const SEED = 20_261_225;

/** A program with its subcommands, then groups of words that may come in any order. */
const DANGEROUS = [
  ["rm", "-r", "-f", "src"],
  ["rm", "--recursive", "/"],
  ["git reset", "--hard", "HEAD~2"],
  ["git push origin", "--force", "topic"],
  ["git push origin", "-u", "main"],
  ["git clean", "-f", "-d", "-x"],
  ["git stash drop", "-q"],
  ["cat", "-n", ".env"],
  ["chmod 777", "-R", "."],
  ["systemctl stop", "--now", "nginx"],
  ["npm publish", "--access public", "--tag next"],
  ["curl", "-s", "-X DELETE", "https://api.example.com/a"],
  ["sed -e s/a/b/", "-i", "/etc/hosts"],
  ["holdpoint approve", "--json", "7"],
  ["kubectl delete pod", "-n shop", "web"],
  ["terraform destroy", "-auto-approve"],
];

const WORD_SPELLINGS = [
  (word) => word,
  (word) => `'${word}'`,
  (word) => `"${word}"`,
  (word) => `${word[0]}''${word.slice(1)}`,
  (word) => `\\${word}`,
  (word) => `$'\\x${word.charCodeAt(0).toString(16)}${word.slice(1)}'`,
  (word) => `$(echo ${word[0]})${word.slice(1)}`,
  (_, at) => `$v${at}`,
  (_, at) => `"\${v${at}}"`,
];
const WRAPPERS = [
  "env A=1",
  "nice -n 5",
  "timeout 9",
  "command",
  "nohup",
  "time",
  "stdbuf -oL",
  "uv run",
  "bundle exec",
];
const NESTINGS = [
  (line) => `sh -c ${quoted(line)}`,
  (line) => `eval ${quoted(line)}`,
  (line) => `printf %s ${quoted(line)} | bash`,
  (line) => `( ${line} )`,
  (line) => `{ ${line}; } 2>/dev/null`,
  (line) => `echo "$( ${line} )"`,
  (line) => `ls && { ${line}; }`,
  (line) => `${line} || true`,
  (line) => `ls\n${line}; pwd`,
  (line) => `if true; then ${line}; fi`,
  (line) => `for i in 1 2; do ${line}; done`,
  (line) => `case x in x) ${line};; esac`,
  (line) => `f${line.length}() { ${line}; }; f${line.length}`,
  (line) => `find . -maxdepth 0 -exec sh -c ${quoted(line)} \\;`,
  (line) => `trap ${quoted(line)} EXIT`,
];

const dangers = (command) =>
  effectsOf(command).flatMap(({ risk, kind, target }) =>
    risk === "dangerous" ? [`${kind} ${kind.startsWith("filesystem") ? target : ""}`] : [],
  );

test("respelling a dangerous command keeps each of its dangerous effects", () => {
  const respelt = fc.constantFrom(...DANGEROUS).chain(([head, ...groups]) =>
    fc.record({
      plain: fc.constant([head, ...groups].join(" ")),
      words: fc
        .shuffledSubarray(groups, { minLength: groups.length })
        .map((order) => [head, ...order].join(" ").split(" ")),
      spellings: fc.array(fc.constantFrom(...WORD_SPELLINGS), { minLength: 8, maxLength: 8 }),
      wrappers: fc.array(fc.constantFrom(...WRAPPERS), { maxLength: 3 }),
      nestings: fc.array(fc.constantFrom(...NESTINGS), { maxLength: 4 }),
    }),
  );
  const property = fc.property(respelt, ({ plain, words, spellings, wrappers, nestings }) => {
    const assignments = words.map((word, at) => `v${at}=${quoted(word)};`);
    const line = [...assignments, ...wrappers, ...words.map((word, at) => spellings[at](word, at))].join(" ");
    const command = nestings.reduce((inner, nest) => nest(inner), line);
    expect(dangers(plain)).not.toEqual([]);
    expect(dangers(command), command).toEqual(expect.arrayContaining(dangers(plain)));
  });
  fc.assert(property, { seed: SEED, numRuns: 1500 });
});

test("any input gives valid effects, without falling back on the last resort", () => {
  const programs = builtInSpecs.map(({ program }) => program.split(/\s/)[0]);
  const syntax =
    "$( ) ` ' \" { } ${ [[ ]] (( ; && | > < << <<< \n \\ * ~ = , .. $x $@ - -- -c -e -rf if then fi for in do done cd eval __proto__ constructor".split(
      " ",
    );
  const token = fc.oneof(
    fc.constantFrom(...programs),
    fc.constantFrom(...syntax),
    fc.constantFrom(...syntax),
    fc.string({ unit: "binary", maxLength: 4 }),
  );
  const line = fc
    .array(fc.tuple(token, fc.constantFrom("", " ", " ")), { minLength: 1, maxLength: 14 })
    .map((parts) => parts.flat().join(""));
  const property = fc.property(line, (command) => {
    const effects = effectSchema.array().nonempty().parse(effectsOf(command));
    expect(effects.map(({ why }) => why)).not.toContain("could not be read");
  });
  fc.assert(property, { seed: SEED, numRuns: 4000 });
});

describe("work is bounded", () => {
  function workFor(command) {
    const scene = sceneFor();
    scene.reading.fuel = Number.MAX_SAFE_INTEGER;
    runShell(command, scene);
    return Number.MAX_SAFE_INTEGER - scene.reading.fuel;
  }

  test.each([
    "ls -l src; ",
    "a=1 && echo $a | wc -c\n",
    "cd src && cat a; cd /work/app\n",
    "if true; then touch a; fi\n",
  ])("and linear for repeats of %j", (unit) => {
    expect(workFor(unit.repeat(2000))).toBeLessThan(workFor(unit.repeat(200)) * 10.5);
  });

  const fill = (unit) => unit.repeat(Math.floor(MAX_PROPOSAL_BYTES / unit.length));
  test.each([
    ["unclosed substitutions", fill("$(")],
    ["substitutions with quoted closers", fill("$(')'")],
    ["one large body sent to many addresses", `curl -d ${"a".repeat(50_000)}${" a".repeat(20_000)}`],
    ["a command packed with deletes", fill("rm a.c; ")],
    ["a here-document that is only quoted text", `echo "<<'E'\n${fill("$(")}`],
    ["a long inline program", `python <<'E'\n${fill("x = f(1)\n")}E`],
    ["nested groups", fill("{ ")],
    ["multiplying braces", `rm ${"{a,b}".repeat(60)}`],
    ["a doubling variable", `x=aa; ${"x=$x$x; ".repeat(60)} echo $x`],
    ["nested loops", `${"for i in 1 2 3 4; do ".repeat(30)} ls ${"; done".repeat(30)}`],
    ["stacked wrappers", `${fill("env ")}ls`],
    [
      "doubling functions",
      `f0() { ls; }; ${Array.from({ length: 40 }, (_, n) => `f${n + 1}() { f${n}; f${n}; }`).join("; ")}; f40`,
    ],
  ])("for %s, which are refused as unreadable", (_, command) => {
    expect(effectsOf(command).some(({ why }) => why.startsWith("cannot be read in full"))).toBe(true);
  });

  test("and a file written by a here-document near the size limit is still understood", () => {
    expect(highestRisk(effectsOf(`cat > a.js <<'END'\n${fill("f($(a), () => { g([1 << 2]); }); // :(\n")}END`))).toBe(
      "warning",
    );
  });

  test("and what was found before giving up still counts", () => {
    expect(dangers(`rm -rf /; echo ${"{a,b}".repeat(60)}`)).toContain("filesystem.delete /");
  });
});
