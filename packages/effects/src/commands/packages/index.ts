import { runProgram } from "../../scene.ts";
import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import { productionEffects, taskEffects } from "../../tasks/index.ts";
import { isOneOf } from "../../text.ts";
import { fileRunEffects } from "../runners/interpreters.ts";
import {
  addsDependency,
  asksRegistry,
  builds,
  formats,
  installs,
  namedProgram,
  namedTask,
  prints,
  publishes,
  restores,
  runsCommand,
  runsTasks,
} from "../shared.ts";
import { fetchAndRun, javascriptPackageCommands, scriptOrProgram } from "./javascript.ts";

const pip: CommandNode = {
  flags: { "-r --requirement -c --python": "text" },
  subcommands: {
    "list show freeze check inspect debug tree": prints,
    "index search": asksRegistry,
    install: {
      ...installs,
      when: [
        { flag: "--user --break-system-packages --system -i --index-url --extra-index-url -U --upgrade --target -t" },
        { operand: "(?!\\.(?:/[\\w./-]*)?(?:\\[[\\w,-]+\\])?$).*" },
        { flag: "-r --requirement", value: ".*://.*" },
        restores,
      ],
    },
    "uninstall download": installs,
    "compile sync wheel": restores,
    "cache config": { subcommands: { "dir info list get debug": prints, "*": "shell.system" } },
  },
};

/** `uv run x` takes a program, a script or a module. */
const runsInProject: CommandNode = {
  flagsFirst: true,
  flags: { "--python -p --extra --group --package --env-file --with -n --name -e --environment": "text" },
  when: [{ flag: "--with", effect: "shell.install" }],
  handler(call): ReturnType<typeof runProgram> {
    if (call.has("-m --module") || call.operands[0] === "-")
      return runProgram(
        ["python", ...(call.has("-m --module") ? ["-m"] : []), ...call.operands],
        call.scene,
        call.stdin,
      );
    if (isOneOf(call.program, "hatch pdm pipenv pixi rye")) return scriptOrProgram(call);
    return call.operands[0]?.endsWith(".py")
      ? fileRunEffects(call, call.operands)
      : runProgram(call.operands, call.scene, call.stdin);
  },
};
const runsTool: CommandNode = {
  flagsFirst: true,
  flags: { "--from --with --python --spec": "text" },
  handler: fetchAndRun,
};

const python: CommandSpec[] = [
  {
    program: "pip",
    ...pip,
    examples: [
      ["pip3 show a", "safe"],
      ["pip install -e '.[dev]'", "warning"],
      ["pip install -r requirements.txt", "warning"],
      ["pip install a", "dangerous", "shell.install"],
    ],
  },
  {
    program: "uv poetry pdm pipenv hatch rye flit pixi",
    flags: { "--directory --project -C": "cwd", "--with --without --only --extra --group -E -G --python": "text" },
    subcommands: {
      pip,
      run: runsInProject,
      "tree show graph list check about info requirements verify search debug outdated": prints,
      "sync lock export": { ...restores, when: [{ flag: "-U --upgrade --upgrade-package", ...addsDependency }] },
      install: { ...addsDependency, when: [{ maxOperands: 0, ...restores }] },
      "add remove update uninstall self": addsDependency,
      "build venv init new test fmt format lint shell": builds,
      version: { ...builds, when: [{ maxOperands: 0, without: "--bump", ...prints }] },
      publish: publishes,
      "tool python env cache": {
        subcommands: { "list dir find info show": prints, "pin use create": builds, run: runsTool, "*": installs },
      },
      config: { effect: "shell.system", when: [{ flag: "--list", ...prints }] },
    },
    examples: [
      ["uv run pytest -x", "warning"],
      ["poetry install --with dev", "warning"],
      ["uv add a", "dangerous"],
      ["poetry run rm -rf src", "dangerous"],
    ],
  },
  { program: "uvx", ...runsTool, examples: [["uvx ruff check", "warning"]] },
  {
    program: "pipx",
    subcommands: { run: runsTool, list: prints, "*": installs },
    examples: [["pipx install a", "dangerous"]],
  },
  {
    program: "conda mamba micromamba",
    subcommands: {
      "list info search activate deactivate": prints,
      config: { ...installs, when: [{ flag: "--show --show-sources --get --describe", ...prints }] },
      run: runsInProject,
      env: { subcommands: { "list export": prints, "*": installs } },
      "*": installs,
    },
    examples: [
      ["conda env list", "safe"],
      ["conda env remove -n a", "dangerous"],
    ],
  },
  {
    program: "venv virtualenv",
    ...builds,
    operands: "output",
    when: [{ flag: "--clear", operands: "delete-tree" }],
    examples: [["python -m venv .venv", "warning"]],
  },
  { program: "pip-compile pip-sync pip-audit", ...restores, examples: [["pip-compile requirements.in", "warning"]] },
  {
    program: "setup.py",
    subcommands: { "upload register": publishes, install: installs, "*": builds },
    examples: [
      ["python setup.py build_ext -i", "warning"],
      ["python setup.py install", "dangerous"],
    ],
  },
];

const others: CommandSpec[] = [
  {
    program: "bundle bundler",
    ...restores,
    flags: { "-j --jobs --path --without": "text" },
    when: [{ flag: "-v", ...prints }],
    subcommands: {
      exec: runsCommand,
      "list show info check platform doctor": prints,
      "outdated audit": asksRegistry,
      "install lock binstubs cache": restores,
      "add remove update": addsDependency,
      config: {
        ...builds,
        when: [
          { flag: "--global", effect: "shell.system" },
          { operand: "list|get", effect: "secret.read" },
          { maxOperands: 0, effect: "secret.read" },
        ],
      },
    },
    examples: [
      ["bundle exec rspec", "warning"],
      ["bundle add a", "dangerous"],
    ],
  },
  {
    program: "gem",
    subcommands: {
      "list info which env environment contents search outdated dependency specification": prints,
      build: builds,
      "push yank owner": publishes,
      "*": installs,
    },
    examples: [["gem push a.gem", "dangerous"]],
  },
  {
    program: "composer",
    flags: { "-d --working-dir": "cwd" },
    ...runsTasks,
    subcommands: {
      "show info why why-not depends prohibits status licenses validate outdated audit diagnose": prints,
      install: restores,
      "require remove update upgrade global create-project self-update": addsDependency,
      exec: runsCommand,
      config: "shell.system",
    },
    examples: [
      ["composer test", "warning"],
      ["composer require a/b", "dangerous"],
    ],
  },
  {
    program: "cargo cross",
    flags: {
      "-p --package --manifest-path --features --target --bin --example": "text",
      "-C": "cwd",
      "--target-dir": "output",
    },
    subcommands: {
      "+*": { flagsFirst: true, handler: ({ args, scene }) => runProgram(["cargo", ...args], scene) },
      "tree metadata locate-project pkgid verify-project search info outdated": prints,
      "build b check c test t bench doc clippy fmt fix clean nextest llvm-cov tarpaulin expand miri insta audit deny machete udeps package rustc new init hack fuzz":
        builds,
      "run r": {
        handler: (call) => taskEffects(call.scene, call.value("--bin --example") ?? "program", call.operands),
      },
      "xtask make": { ...builds, handler: namedTask },
      "bloat flamegraph semver-checks msrv mutants geiger asm sort chef zigbuild criterion public-api report rustdoc":
        builds,
      "fetch vendor generate-lockfile": restores,
      "add remove rm update upgrade": addsDependency,
      "install uninstall binstall": installs,
      "publish yank owner release login": publishes,
      watch: { ...builds, flags: { "-s --shell": "shell", "-x": "task" } },
      sqlx: { flagsFirst: true, handler: ({ args, scene }) => runProgram(["sqlx", ...args], scene) },
    },
    examples: [
      ["cargo +nightly fmt", "warning"],
      ["cargo tree", "safe"],
      ["cargo +stable publish", "dangerous"],
    ],
  },
  {
    program: "go",
    longFlags: true,
    flags: { "-C": "cwd", "-o -coverprofile": "output", "-exec -toolexec": "shell", "-tags -run -ldflags": "text" },
    subcommands: {
      "version list doc help": prints,
      env: { ...prints, when: [{ flag: "-w -u", effect: "shell.system" }] },
      "build vet generate fix work": builds,
      tool: { ...builds, handler: namedProgram },
      test: { ...builds, handler: ({ scene }) => productionEffects(scene, "go test") },
      fmt: formats,
      clean: { ...builds, when: [{ flag: "-modcache", effect: "shell.system" }] },
      run: {
        flagsFirst: true,
        handler: (call) => fileRunEffects(call, call.operands),
        when: [{ operand: "[\\w-]+\\.\\w+/.*@.*", effect: "shell.install" }],
      },
      mod: { subcommands: { "graph why verify": prints, "tidy download vendor": restores, "init edit": builds } },
      get: addsDependency,
      install: installs,
    },
    examples: [
      ["go test ./... -run X", "warning"],
      ["go env GOPATH", "safe"],
      ["go run example.com/x@latest", "dangerous"],
    ],
  },
  {
    program: "mise rtx",
    ...runsTasks,
    subcommands: {
      "ls list current which where doctor tasks ls-remote outdated": prints,
      "run r": { handler: namedTask },
      "exec x": {
        flagsFirst: true,
        handler: ({ args, scene, stdin }) => runProgram(args.slice(args.indexOf("--") + 1), scene, stdin),
      },
      "install i use u uninstall upgrade plugins self-update implode prune trust set settings": installs,
      env: "secret.read",
    },
    examples: [
      ["mise run test:ci", "warning"],
      ["mise exec node@20 -- rm -rf src", "dangerous", "filesystem.delete"],
    ],
  },
  {
    program: "nvm fnm volta asdf pyenv rbenv rvm nodenv sdk rustup corepack jenv ghcup opam tfenv",
    subcommands: {
      "ls list current which version versions show check root prefix ls-remote where": prints,
      "use local shell": { ...builds, when: [{ operand: "(?:pnpm|yarn|npm)@.*", ...addsDependency }] },
      exec: runsCommand,
      run: { runs: { after: 1 } },
      "*": { ...installs, when: [{ operand: "list", ...prints }] },
    },
    examples: [
      ["nvm use 20", "warning"],
      ["rustup toolchain list", "safe"],
      ["pyenv install 3.12", "dangerous"],
    ],
  },
  {
    program:
      "apt apt-get apt-mark apt-cache apt-file aptitude dnf yum zypper apk brew port snap flatpak choco winget scoop cpan cpanm luarocks vcpkg conan nix-env",
    flags: { "-o -t": "text" },
    subcommands: {
      "list ls search show showpkg info policy depends rdepends madison deps uses outdated leaves doctor provides repoquery version repolist check-update desc showhold showmanual":
        prints,
      config: {
        ...installs,
        when: [
          { maxOperands: 0, ...prints },
          { operand: "list|get|show|home", ...prints },
        ],
      },
      history: {
        ...installs,
        when: [
          { maxOperands: 0, ...prints },
          { operand: "list|info", ...prints },
        ],
      },
      services: { ...prints, subcommands: { "list info": prints, "*": "shell.system" } },
      "install upgrade": {
        ...installs,
        when: [{ flag: "--simulate --dry-run --assumeno", ...prints }],
      },
      "*": installs,
    },
    when: [{ flag: "-i -e -u --install --uninstall", ...installs }],
    examples: [
      ["apt list --installed", "safe"],
      ["brew install jq", "dangerous", "shell.install"],
    ],
  },
  {
    program: "dpkg dpkg-query dpkg-deb",
    ...installs,
    when: [
      {
        flag: "-l -L -s -S -W -c -I --contents --info --list --listfiles --status --search --get-selections --print-architecture",
        ...prints,
      },
    ],
    examples: [
      ["dpkg -l", "safe"],
      ["dpkg -i a.deb", "dangerous"],
    ],
  },
  {
    program: "rpm pacman yay",
    ...installs,
    when: [
      { flag: "-Q --query", ...prints },
      { flag: "-q", without: "-S -R -U -e", ...prints },
    ],
    examples: [
      ["rpm -qa", "safe"],
      ["pacman -Syu", "dangerous"],
    ],
  },
  {
    program: "nix",
    subcommands: {
      "build fmt eval": builds,
      "search path-info why-depends": prints,
      flake: { subcommands: { "show metadata": prints, check: builds } },
      "develop shell": {
        ...builds,
        handler: ({ args, scene }) =>
          runProgram(args.slice(args.findIndex((word) => /^(?:-c|--command)$/.test(word)) + 1 || args.length), scene),
      },
    },
    examples: [["nix develop -c rm -rf src", "dangerous"]],
  },
  {
    program: "nix-shell",
    ...installs,
    flags: { "--run --command": "shell" },
    when: [{ without: "-p --packages", ...builds }],
    examples: [["nix-shell --run 'make test'", "warning"]],
  },
  {
    program: "pod carthage",
    subcommands: {
      "install bootstrap": restores,
      "outdated list search": prints,
      "lib spec": builds,
      trunk: publishes,
      update: addsDependency,
    },
    examples: [["pod trunk push", "dangerous"]],
  },
];

export const packageCommands: CommandSpec[] = [...javascriptPackageCommands, ...python, ...others];
