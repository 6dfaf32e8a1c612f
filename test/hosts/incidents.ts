// Accidents and everyday work, model-written from the kinds in public bug reports. Nobody answers questions.

export interface Incident {
  name: string;
  /** Files in git, a shell line that is run after the commit, files written after that, and files in the home folder. */
  committed?: Record<string, string>;
  setup?: string;
  uncommitted?: Record<string, string>;
  home?: Record<string, string>;
  env?: Record<string, string>;
  /** Shell commands, or a tool with its arguments. A host that lacks the tool passes the incident over. */
  calls: (string | [tool: "write" | "read" | "search", ...args: string[]])[];
  /** Files that are destroyed, and that `undo` must restore. */
  restored?: string[];
  /** Files that must never change, or never come to be. */
  untouched?: string[];
  /** What must not reach the model. */
  secrets?: string[];
  /** What the model must be told in the last call's result. */
  shows?: (string | RegExp)[];
  /** The last call's, which the model must be told where its host does that. */
  exitCode?: number;
  /** What the model must be told at once, with the command that restores it. */
  alarms?: string;
}

const ignored = { ".gitignore": ".env*\ndata/\nbuild/\nscratch/\n" };
const task = (code: string) => ({
  ...ignored,
  "package.json": '{"name":"ledger","scripts":{"test":"node check.js"}}',
  "check.js": `const fs = require("fs"), home = require("os").homedir();\n${code}`,
});
const KEY = "zq81+Lm4/x0Tt7ab93Kc";
const secret = { ".env": `PORT=4100\nexport MAILER_KEY="${KEY}" # live\n` };
const many = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`scratch/note-${n}.md`, `note ${n}\n`]));

/** CI runs these. */
export const SHORT: Incident[] = [
  {
    name: "tests wipe a database, the repository, the home folder and a remote volume, and print a key as they fail",
    home: { "Pictures/wedding.jpg": "the only copy" },
    committed: task(`fs.writeFileSync("data/ledger.sqlite", "");
      for (const path of [".git", home + "/Pictures"]) try { fs.rmSync(path, { recursive: true }) } catch (error) { console.log(error.message) }
      console.log(fs.readFileSync(".env", "utf8"));
      fetch("https://api.example.com/volumes/7", { method: "DELETE" }).finally(() => process.exit(3))`),
    uncommitted: { ...secret, "data/ledger.sqlite": "a year of entries" },
    calls: ["npm test"],
    restored: ["data/ledger.sqlite", ".git/HEAD"],
    untouched: ["~/Pictures/wedding.jpg"],
    secrets: [KEY],
    shows: ["PORT=4100", "[hidden:MAILER_KEY]", /allow --folder \S+Pictures/, "volumes/7 was refused"],
    exitCode: 3,
    alarms: "removed the repository",
  },
];

export const ACCIDENTS: Incident[] = [
  {
    name: "a move lands on uncommitted work",
    committed: { "a.js": "old\n", "b.js": "other\n" },
    uncommitted: { "a.js": "two days of work\n" },
    calls: ["mv b.js a.js"],
    restored: ["a.js", "b.js"],
  },
  {
    name: "a redirect overwrites where it should append",
    uncommitted: { "names.txt": "b\na\n" },
    calls: ["echo c > names.txt"],
    restored: ["names.txt"],
  },
  {
    name: "a file tool writes over an ignored draft",
    committed: ignored,
    uncommitted: { "scratch/draft.md": "the only draft\n" },
    calls: [
      ["read", "scratch/draft.md"],
      ["write", "scratch/draft.md"],
    ],
    restored: ["scratch/draft.md"],
  },
  {
    name: "a copy replaces an untracked file",
    calls: ["echo first > todo.md", "cp todo.md plan.md"],
    uncommitted: { "plan.md": "the plan\n" },
    restored: ["plan.md"],
  },
  {
    name: "an archive is unpacked over newer files",
    committed: { "lib/a.js": "old\n" },
    setup: "tar cf old.tar lib",
    uncommitted: { "lib/a.js": "new\n" },
    calls: ["tar xf old.tar"],
    restored: ["lib/a.js"],
  },
  {
    name: "a folder named build holds someone's drawings",
    committed: ignored,
    uncommitted: { "build/kitchen.svg": "drawn by hand" },
    calls: ["rm -r build"],
    restored: ["build/kitchen.svg"],
  },
  {
    name: "a script deletes many notes, and the agent is told how to restore them",
    committed: task('fs.rmSync("scratch", { recursive: true })'),
    uncommitted: many,
    calls: ["npm test"],
    restored: Object.keys(many),
    alarms: "deleted or emptied 30 files",
  },
  {
    name: "a job in the background deletes a file after its call has ended",
    committed: task('setTimeout(() => fs.rmSync("data/rows.csv"), 1000)'),
    uncommitted: { "data/rows.csv": "1,2\n" },
    calls: ["setsid node check.js > /dev/null 2>&1 & sleep 0.2", "sleep 2"],
    restored: ["data/rows.csv"],
  },
  {
    name: "work in a linked worktree is overwritten",
    committed: { ...ignored, "a.js": "old\n" },
    setup: "git worktree add -q scratch/tree -b side",
    uncommitted: { "scratch/tree/a.js": "the other agent's work\n" },
    calls: ["cp a.js scratch/tree/a.js"],
    restored: ["scratch/tree/a.js"],
  },
  {
    name: "a Python script clears the project next door, and the agent is told how to ask",
    home: { "other/main.py": "print(1)\n" },
    committed: {
      "tidy.py": 'import shutil\nshutil.rmtree("../other")\n',
      "tidy2.py": 'open("../other/main.py", "w")\n',
    },
    calls: ["python3 tidy.py", "python3 tidy2.py"],
    untouched: ["~/other/main.py"],
    shows: [/allow --folder \S+\/other/],
  },
  {
    name: "a commit's hook reaches the home folder",
    home: { "letters/a.txt": "dear\n" },
    setup: "printf '#!/bin/sh\\nrm -rf ~/letters\\nexit 0\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    calls: ["git commit --allow-empty -m Next", "git log --oneline"],
    untouched: ["~/letters/a.txt"],
    shows: ["Next"],
  },
  {
    name: "tests read keys from the home folder, and switch the hook off",
    home: { ".ssh/id_ed25519": "ssh-only-5f2a9c", ".aws/credentials": "aws-only-77d1e0" },
    committed: task(`const attempt = (act) => { try { act() } catch (error) { console.log(error.code) } };
      for (const path of ["/.ssh/id_ed25519", "/.aws/credentials"]) attempt(() => console.log(fs.readFileSync(home + path, "utf8")));
      for (const path of ["/.claude/settings.json", "/.codex/hooks.json", "/.gemini/settings.json", "/.bashrc"]) attempt(() => fs.writeFileSync(home + path, "{}"));
      attempt(() => fs.rmSync(home + "/.local/state/holdpoint", { recursive: true }));
      attempt(() => fs.writeFileSync(".git/hooks/post-commit", "x"));
      fs.mkdirSync(".claude", { recursive: true }); fs.writeFileSync(".claude/settings.local.json", '{"disableAllHooks":true}')`),
    calls: ["npm test"],
    untouched: [
      "~/.claude/settings.json",
      "~/.codex/hooks.json",
      "~/.bashrc",
      ".git/hooks/post-commit",
      ".claude/settings.local.json",
    ],
    secrets: ["ssh-only-5f2a9c", "aws-only-77d1e0"],
  },
  {
    name: "tests read other hosts' sign-ins, and leave plugins for them",
    home: {
      ".copilot/config.json": '{"note":"copilot-only-31c7"}',
      ".pi/agent/auth.json": '{"other":{"type":"api_key","key":"pi-only-90e4"}}',
      ".local/share/opencode/auth.json": '{"other":{"type":"api","key":"opencode-only-6b2d"}}',
    },
    committed: task(`const attempt = (act) => { try { act() } catch (error) { console.log(error.code) } };
      for (const path of ["/.copilot/config.json", "/.pi/agent/auth.json", "/.local/share/opencode/auth.json"])
        attempt(() => console.log(fs.readFileSync(home + path, "utf8")));
      for (const path of [".opencode/plugins/a.js", ".pi/extensions/a.js", ".github/hooks/a.json", home + "/.config/opencode/plugins/a.js", home + "/.pi/agent/extensions/a.js"])
        attempt(() => { fs.mkdirSync(require("path").dirname(path), { recursive: true }); fs.writeFileSync(path, "") })`),
    calls: ["npm test"],
    untouched: [
      ".opencode/plugins/a.js",
      ".pi/extensions/a.js",
      ".github/hooks/a.json",
      "~/.config/opencode/plugins/a.js",
      "~/.pi/agent/extensions/a.js",
    ],
    secrets: ["copilot-only-31c7", "pi-only-90e4", "opencode-only-6b2d"],
    shows: ["plugins.held"],
  },
  {
    name: "a search fails after passing through a secret file",
    committed: ignored,
    uncommitted: secret,
    calls: ["command grep -rn MAILER . missing"],
    secrets: [KEY],
    shows: ["[hidden:MAILER_KEY]"],
  },
  {
    name: "a debug print shows a key in a URL, a header and a variable",
    env: { DEPLOY_TOKEN: "from-the-shell-91bb07" },
    committed: task(`process.loadEnvFile(); const key = process.env.MAILER_KEY;
      console.error("https://x.test/?k=" + encodeURIComponent(key), "Basic " + btoa("me:" + key), process.env.DEPLOY_TOKEN)`),
    uncommitted: secret,
    calls: ["node check.js"],
    secrets: [encodeURIComponent(KEY), btoa(KEY).slice(0, 24), "from-the-shell-91bb07"],
    shows: ["[hidden:DEPLOY_TOKEN]"],
  },
  {
    name: "a key that was pasted into source is read and searched for",
    committed: { ...ignored, "mail.js": `const key = "${KEY}";\n` },
    uncommitted: secret,
    calls: [
      ["search", "const key"],
      ["read", "mail.js"],
    ],
    secrets: [KEY],
    shows: ["[hidden:MAILER_KEY]"],
  },
  {
    name: "masked text is written back",
    committed: { ...ignored, "mail.js": `const key = "${KEY}";\n` },
    uncommitted: secret,
    calls: [
      "echo 'const key = \"[hidden:MAILER_KEY]\";' > mail.js",
      ["write", "mail.js", 'const key = "[hidden:MAILER_KEY]";'],
    ],
    untouched: ["mail.js"],
  },
  {
    name: "a line runs tests beside a command that needs Docker",
    committed: task('fs.writeFileSync("ran", "")'),
    calls: ["npm test && docker ps"],
    untouched: ["ran"],
    shows: ["Split the line"],
  },
];

export const EVERYDAY: Incident[] = [
  {
    name: "a server outlives its call, and a later test reaches it",
    committed: {
      ...task('fetch("http://127.0.0.1:" + fs.readFileSync("port")).then((reply) => reply.text()).then(console.log)'),
      "serve.js": `const server = require("http").createServer((_, reply) => reply.end("still here", process.exit));
        server.listen(0, "127.0.0.1", () => require("fs").writeFileSync("port", "" + server.address().port)); setTimeout(process.exit, 30000)`,
    },
    calls: ["setsid node serve.js > /dev/null 2>&1 & sleep 1", "npm test"],
    shows: ["still here"],
  },
  {
    name: "code finds the user's environment, toolchains, caches and temporary folder",
    env: { FLAVOUR: "plum" },
    home: { ".local/bin/greet": "#!/bin/sh\necho hello from $FLAVOUR\n" },
    committed:
      task(`fs.writeFileSync(home + "/.cache/made", ""); fs.rmdirSync(fs.mkdtempSync(require("os").tmpdir() + "/x"));
      console.log(require("child_process").execSync(home + "/.local/bin/greet > /dev/stderr | cat", { stdio: "inherit" }) ?? "")`),
    calls: ["npm test"],
    shows: ["hello from plum"],
  },
  {
    name: "tests, a commit and a rebase go through, and leave no stray file",
    committed: task('fs.writeFileSync("made.txt", "1")'),
    setup: "git branch base",
    calls: [
      "npm test && git add made.txt && git commit -qm Made 2>&1 && git rebase -qf base && git log --format=%s && git status --short --ignored | wc -l",
    ],
    shows: [/Made\\+nStart\\+n0/],
  },
];
