// Generated commands run under real bash, confined by bubblewrap to a scratch folder that this test makes.
import { spawnSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import picomatch from "picomatch";
import { describe, expect, test } from "vitest";
import { effectsOf } from "./testing.ts";

const FILES = [
  "app/a.txt",
  "app/b.txt",
  "app/c d.log",
  "app/src/a.txt",
  "app/src/m.js",
  "app/src/lib/n.js",
  "app/dist/o.js",
  "other/a.txt",
  "home/a.txt",
];
const SYSTEM = ["/usr", "/bin", "/lib", "/lib64"].flatMap((path) => ["--ro-bind-try", path, path]);
const JAIL = ["--unshare-all", "--die-with-parent", "--clearenv", ...SYSTEM, "--dev", "/dev"];
const hasBubblewrap = spawnSync("bwrap", [...JAIL, "/bin/true"]).status === 0;

const path = fc.constantFrom(
  "a.txt",
  "'c d.log'",
  "c\\ d.log",
  "new",
  "src",
  "src/",
  "./src/m.js",
  "src/../b.txt",
  "*.txt",
  "src/*",
  "{a,b}.txt",
  "../other/a.txt",
  "~/a.txt",
  '"$HOME"/x',
  "$v",
  '"${v%.txt}.bak"',
  '"$PWD/dist"',
  "$(echo b.txt)",
  "dist",
);
const simple = fc
  .tuple(path, path)
  .chain(([p, q]) =>
    fc.constantFrom(
      `rm -f ${p}`,
      `rm -rf ${p} ${q}`,
      `touch ${p}`,
      `mkdir -p ${p}`,
      `echo x > ${p}`,
      `echo x >> ${p}`,
      `ls 2> ${p}`,
      `cp -r ${p} ${q}`,
      `mv ${p} ${q}`,
      `sed -i s/t/T/ ${p}`,
      `sed -i.orig 1d ${p}`,
      `sed -n "w out" ${p}`,
      `echo x | tee ${p} ${q}`,
      `truncate -s 1 ${p}`,
      `chmod -R 700 ${p}`,
      `sort -o ${p} a.txt`,
      `dd if=a.txt of=new`,
      `tar cf t.tar ${p}`,
      `find ${p} -name '*.js' -delete`,
      `find ${p} -type f -exec rm {} +`,
      `echo ${p} | xargs rm -f`,
      `for f in ${p} ${q}; do rm -f "$f"; done`,
      `cat ${p}`,
      "cd src",
      "cd missing",
      "cd ../other",
      "v=b.txt",
      "v=src/a.txt",
    ),
  );
const wrapped = simple.chain((line) =>
  fc.constantFrom(line, line, `(${line})`, `{ ${line}; }`, `if test -e new; then ${line}; fi`, `g() { ${line}; }; g`),
);
const script = fc
  .array(fc.tuple(wrapped, fc.constantFrom("; ", "\n", " && ", " || ")), { minLength: 1, maxLength: 4 })
  .map((steps) => `v=a.txt; ${steps.flat().join("")}:`);

const underXargs = fc
  .tuple(
    fc.constantFrom(
      "echo 'rm -rf src'",
      "echo a.txt b.txt",
      "echo \"'c d.log' a.txt\"",
      "printf 'c d.log\\nb.txt\\n'",
      "printf 'a.txt\\0c d.log\\0'",
      "printf 'a.txt,b.txt'",
      "printf 'ls,rm b.txt'",
      "printf 'a.txt \\nnew\\nb.txt\\nEND\\ndist\\n'",
      "printf ''",
      "find src -name '*.js'",
      "find src -name '*.js' -print0",
    ),
    fc.subarray(
      ["-0", "--null", "-d,", "-d '\\n'", "--delimiter=,", "-r", "-t", "-E END", "-eEND", "-P 2", "-s 40", "-x"],
      { maxLength: 2 },
    ),
    fc.shuffledSubarray(["-n1", "-n 2", "--max-args=1", "-L1", "-l", "-I{}", "-I {}", "-i", "--replace"], {
      maxLength: 2,
    }),
    fc.constantFrom("rm -rf", "rm -rf {}", "touch", "bash -c", "sh -c {}", "sh -c 'rm -f \"$1\"' _", "mv", "cp a.txt"),
  )
  .map(([input, separators, batches, command]) => `${input} | xargs ${[...separators, ...batches, command].join(" ")}`);

const wrapper = fc.constantFrom(
  ..."env|env -i|env -u v|env -C src|env --chdir=src|env -- A=1|env -S 'nice -n 1'|env -vu HOME".split("|"),
  ..."nice|nice -5|nice -n 5|nice --adj 5|nohup|setsid -w|stdbuf -o 0|stdbuf --output=L|ionice -c 3 -t".split("|"),
  ..."timeout 5|timeout -k 1 5|timeout --sig KILL 5|timeout -vs9 5|taskset -c 0|taskset 1|chrt -o 0".split("|"),
  ..."flock /dev/null|flock -w 1 -s /dev/null|xargs -a /dev/null|find . -maxdepth 0 -exec".split("|"),
);
const shellCall = fc.constantFrom(
  ..."sh -c|sh -ec|bash -c --|bash -oc pipefail|bash -o pipefail -c|bash +x -c|bash -n +n -c".split("|"),
  ..."bash --norc -c|bash -c -e|bash -O extglob -c|bash --rcfile /dev/null -c".split("|"),
);
const underWrappers = fc
  .tuple(
    fc.array(wrapper, { minLength: 1, maxLength: 3 }),
    fc.option(shellCall),
    fc.constantFrom("rm -f a.txt", "touch new", "rm -rf lib dist", "cp a.txt ../copy"),
  )
  .map(([wrappers, shell, line]) => {
    const command = [...wrappers, shell ? `${shell} '${line}'` : line].join(" ");
    return command.includes("-exec") ? `${command} \\;` : command;
  });

function snapshot(root) {
  const entries = readdirSync(root, { recursive: true }).map((name) => {
    const stats = lstatSync(join(root, name));
    return [`/work/${name}`, `${stats.mode} ${stats.isFile() ? readFileSync(join(root, name), "hex") : "folder"}`];
  });
  return new Map(entries);
}

function changesUnderBash(command) {
  const root = mkdtempSync(join(tmpdir(), "holdpoint-differential-"));
  try {
    for (const file of FILES) {
      mkdirSync(dirname(join(root, file)), { recursive: true });
      writeFileSync(join(root, file), `text of\n${file}\n`);
    }
    const before = snapshot(root);
    const environment = ["--setenv", "HOME", "/work/home", "--setenv", "PATH", "/usr/bin:/bin"];
    spawnSync(
      "bwrap",
      [...JAIL, ...environment, "--bind", root, "/work", "--chdir", "/work/app", "/bin/bash", "-c", command],
      { stdio: "ignore", timeout: 10_000 },
    );
    const after = snapshot(root);
    return [...new Set([...before.keys(), ...after.keys()])].filter((name) => before.get(name) !== after.get(name));
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** A target covers what is below it, and the folders that had to be made above it. */
function covers(target, changed) {
  return (
    target.startsWith(`${changed}/`) ||
    picomatch([target, `${target}/**`], { dot: true })(changed) ||
    picomatch(target.replace("/**/*", ""))(changed)
  );
}

/** How many of the commands changed something, all of it predicted. */
function countExact(commands, numRuns) {
  let exact = 0;
  const property = fc.property(commands, (command) => {
    const effects = effectsOf(command, { context: { home: "/work/home" } });
    const targets = effects.filter(({ kind }) => /^filesystem\.(?!read)/.test(kind)).map(({ target }) => target);
    const changed = changesUnderBash(command);
    // What is unknown is dangerous, so it needs no prediction. The count keeps that from becoming the rule.
    if (targets.includes("unknown") || effects.some(({ kind }) => kind === "shell.opaque")) return;
    expect(
      changed.filter((name) => !targets.some((target) => covers(target, name))),
      command,
    ).toEqual([]);
    if (changed.length > 0) exact++;
  });
  fc.assert(property, { seed: 7, numRuns });
  return exact;
}

describe.skipIf(!hasBubblewrap && process.env.CI !== "true")(
  "every changed file was predicted (needs bubblewrap)",
  () => {
    test("in scripts", () => expect(countExact(script, 250)).toBeGreaterThan(125));
    test("under xargs and its options", () => expect(countExact(underXargs, 250)).toBeGreaterThan(60));
    test("under other wrappers and their options", () => expect(countExact(underWrappers, 250)).toBeGreaterThan(125));
  },
);
