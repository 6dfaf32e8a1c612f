import { expect, test } from "vitest";
import { classify, defaultClassifierSettings } from "#effects";
import { placementOf } from "./needs.ts";

const scripts = { "/p#up": "docker compose up -d && jest", "/p#test": "jest" };

const PLAIN = { hooks: [], signs: false, signsIn: false };
const HOOKED = { ...PLAIN, hooks: ["pre-commit"] };

function runs(command: string, own = {}) {
  const effects = classify(
    { kind: "shell", command },
    { workspace: "/p", cwd: "/p", home: "/h" },
    { scripts },
    defaultClassifierSettings,
  );
  return placementOf(effects, {
    command,
    allowed: [],
    hasOwnEnvironment: false,
    git: PLAIN,
    ...own,
  }).runs;
}

test.each([
  [
    "confined",
    ["npm test", "./build.sh", "unheard-of --x", "npm install left-pad", "cargo build", "git pull && pytest"],
  ],
  [
    "confined",
    [
      "npm test && git commit -am x",
      "curl -s https://example.com/a -o a && node t.js",
      "node s.js & kill 1",
      "git rebase -x 'npm test' main",
    ],
  ],
  [
    "unconfined",
    ["ls", "sed -i s/a/b/ f", "git commit -m x", "git push origin x", "docker compose run app pytest", "ssh host make"],
  ],
  [
    "unconfined",
    [
      "sudo make install",
      "npm install -g x",
      "pip install x",
      "gh pr list | python3 -c 'print(1)'",
      "holdpoint run -- npm test",
    ],
  ],
  [
    "apart",
    [
      "npm test && docker ps",
      "npm test && git push origin x",
      "make; ssh host ls",
      "node t.js > /h/out",
      "gh pr list | node t.js",
    ],
  ],
  ["unconfined if approved", ["npm run up"]],
])("%s: %j", (expected, commands) =>
  expect(commands.map((command) => runs(command))).toEqual(commands.map(() => expected)),
);

test("hooks, signing, a project's own environment and a person's leave each count", () => {
  expect(runs("git commit -m x", { git: HOOKED })).toBe("confined");
  expect(runs("git commit -m x", { git: { ...HOOKED, signs: true } })).toBe("unconfined");
  expect(runs("npm test && git commit -m x", { git: { ...PLAIN, signs: true } })).toBe("apart");
  expect(runs("pip install x", { hasOwnEnvironment: true })).toBe("confined");
  expect(
    ["npm run up", "npm run up && npm test", "npm run update"].map((line) => runs(line, { allowed: ["npm run up"] })),
  ).toEqual(["unconfined", "unconfined if approved", "confined"]);
});

test.each([
  ["git pull && npm test", { ...PLAIN, signsIn: true }, "apart"],
  ["git clone git@example.com:a/b && npm test", PLAIN, "apart"],
  ["git commit -m x && git push origin x", HOOKED, "apart"],
  ["git config user.name X && git commit -m x", HOOKED, "apart"],
  ["git rebase main", HOOKED, "unconfined"],
  ["python3 -c 'import app' && git push origin x", PLAIN, "apart"],
  ["python3 -c 'import sys, app' && git push origin x", PLAIN, "apart"],
  ["gh pr list | python3 -c 'import sys, json; print(json.load(sys.stdin))'", PLAIN, "unconfined"],
])("%s", (command, git, expected) => expect(runs(command, { git })).toBe(expected));
